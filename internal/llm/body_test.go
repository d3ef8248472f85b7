package llm

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestKeptEncodingGivesTheSameRequestAsAFreshOne(t *testing.T) {
	for _, route := range formats {
		var sent string
		c := stub(func(r *http.Request) (*http.Response, error) {
			data, err := io.ReadAll(r.Body)
			sent = string(data)
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(cannedTurns[route]))}, err
		})
		k := newConversation(c, route)
		for turn := range 6 {
			fresh := newConversation(c, route)
			fresh.History = &History{}
			fresh.History.Append(k.History.Messages()...)
			fresh.next(t)
			want := sent
			k.next(t)
			if sent != want {
				t.Fatalf("%s, turn %d:\n got %s\nwant %s", route.Provider, turn, sent, want)
			}
			if turn%2 == 1 {
				k.History.Append(user("more"))
			}
		}
		if k.History.sent.encoded.entries == 0 {
			t.Errorf("%s: nothing was kept", route.Provider)
		}
	}
}
