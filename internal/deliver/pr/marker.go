package pr

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"dsr/internal/git"
	"dsr/orchestrator"
)

// dsr's part of a description lies between two comments that forges don't show. People may write around it.
const (
	markerStart = "<!-- dsr run="
	markerEnd   = "<!-- dsr end -->"
	replyStart  = "<!-- dsr reply="
	commentEnd  = " -->"
)

// marker is what a description's first hidden comment records. It lets any copy of a run go on with the pull request.
type marker struct {
	run string
	// key is the same for the same tasks in any run.
	key string
	// title is a digest of the title that dsr gave, which shows whether someone has changed it.
	title string
	// push holds the Head, Onto and Tree of the latest push.
	push orchestrator.Push
}

func (m marker) String() string {
	return fmt.Sprintf("%s%s key=%s title=%s head=%s onto=%s tree=%s%s",
		markerStart, m.run, m.key, m.title, m.push.Head, m.push.Onto, m.push.Tree, commentEnd)
}

// markerOf returns the marker of a description, or the zero marker.
func markerOf(body string) (m marker) {
	_, rest, _ := strings.Cut(body, markerStart)
	_, err := fmt.Sscanf(rest, "%s key=%s title=%s head=%s onto=%s tree=%s -->",
		&m.run, &m.key, &m.title, &m.push.Head, &m.push.Onto, &m.push.Tree)
	if err != nil || git.CheckHashes(m.push.Head, m.push.Onto, m.push.Tree) != nil {
		return marker{}
	}
	return m
}

// replaceOwnPart returns a description with dsr's part renewed. One that no longer has such a part stays as it is.
func replaceOwnPart(body, part string) string {
	before, rest, hasStart := strings.Cut(body, markerStart)
	_, after, hasEnd := strings.Cut(rest, markerEnd)
	if !hasStart || !hasEnd {
		return body
	}
	return before + part + after
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}

func replyMarker(ids []string) string { return replyStart + strings.Join(ids, ",") + commentEnd }

// repliedTo returns the ids that a comment answers, if it is a reply of dsr's.
// The marker must open the comment, so that a person's quote of a reply is not taken for one.
func repliedTo(body string) (ids []string, isReply bool) {
	rest, isReply := strings.CutPrefix(body, replyStart)
	list, _, _ := strings.Cut(rest, commentEnd)
	if !isReply {
		return nil, false
	}
	return strings.Split(list, ","), true
}
