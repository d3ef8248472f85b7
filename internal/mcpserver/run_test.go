package mcpserver

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestASilentCallStillReportsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		news := make(chan string)
		go func() {
			time.Sleep(15 * time.Second)
			news <- "bash make"
			time.Sleep(25 * time.Second)
			close(news)
		}()
		var got []string
		start := time.Now()
		relay(news, func(p mcp.ProgressNotificationParams) {
			got = append(got, fmt.Sprintf("%v %v %s", time.Since(start), p.Progress, p.Message))
		})
		if want := []string{
			"10s 1 starting",
			"15s 2 bash make",
			"25s 3 bash make",
			"35s 4 bash make",
		}; !slices.Equal(
			got,
			want,
		) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
