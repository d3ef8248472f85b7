package scripted

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
)

// An exchange is one request in the terms of its API.
type exchange interface {
	// check fills in r, and refuses what the API would.
	check(r *Request) error
	// reply returns the events that play a turn.
	reply(r *Request, turn *Turn, usage Usage) events
}

// events are server-sent events, each with its framing.
type events []string

func (e *events) data(format string, args ...any) {
	*e = append(*e, "data: "+fmt.Sprintf(format, args...)+"\n\n")
}

// named adds an event whose data is its type, followed by the given members.
func (e *events) named(name, members string, args ...any) {
	*e = append(*e, fmt.Sprintf("event: %s\ndata: {\"type\":%q%s}\n\n", name, name, fmt.Sprintf(members, args...)))
}

// fragments cuts s as a stream would, into JSON strings. Long text gets longer fragments.
func fragments(s string) []string {
	var quoted []string
	for runes := range slices.Chunk([]rune(s), max(7, len(s)/32)) {
		quoted = append(quoted, quote(string(runes)))
	}
	return quoted
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return string(quoted)
}

// digest stands in for a provider's signature: it lets the server tell, with no
// state, whether what comes back is what it sent.
func digest(values ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))
}
