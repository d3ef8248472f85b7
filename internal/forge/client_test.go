package forge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dsr/internal/fault"
)

type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	return recorder.Result(), nil
}

func clientOf(handler http.HandlerFunc) *client {
	c := newClient(Site{GitHub, "https://forge.invalid", "o/r"}, "the-token", func(string) {})
	c.http.Transport = handlerTransport(handler)
	return c
}

func TestRetries(t *testing.T) {
	const start = 946684800 // the time at which a synctest bubble begins
	const tooQuick = `{"errors":[{"code":"abuse","message":"was submitted too quickly"}]}`
	spent := func(prefix string, seconds int) http.Header {
		return http.Header{prefix + "-Remaining": {"0"}, prefix + "-Reset": {fmt.Sprint(start + seconds)}}
	}
	for _, tt := range []struct {
		name, method string
		status       int
		header       http.Header
		body         string
		wait         time.Duration
		err          string
	}{
		{name: "Retry-After", method: "POST", status: 403, header: http.Header{"Retry-After": {"7"}}, wait: 7 * time.Second},
		{name: "GitHub's reset", method: "GET", status: 403, header: spent("X-Ratelimit", 29), wait: 30 * time.Second},
		{name: "GitLab's reset", method: "GET", status: 429, header: spent("Ratelimit", 9), wait: 10 * time.Second},
		{name: "secondary", method: "POST", status: 403, body: `{"message":"a secondary rate limit"}`, wait: time.Minute},
		{name: "too quick", method: "POST", status: 422, body: tooQuick, wait: time.Minute},
		{name: "a plain detail", method: "POST", status: 422, body: `{"message":"No","errors":["why"]}`, err: "No: why"},
		{name: "an hour", method: "GET", status: 403, header: spent("X-Ratelimit", 3599), err: "again in 1h"},
		{name: "a failed read", method: "GET", status: 502, wait: time.Second},
		{name: "a failed write", method: "POST", status: 502, body: "<html>", err: "502 Bad Gateway"},
		{name: "moved", method: "POST", status: 301, header: http.Header{"Location": {"/new"}}, err: "has moved"},
		{name: "an echo", method: "GET", status: 401, body: `{"error":"the-token\u001b[2J"}`, err: "401 [masked]\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			requests := 0
			c := clientOf(func(w http.ResponseWriter, _ *http.Request) {
				requests++
				if requests == 1 {
					for name, values := range tt.header {
						w.Header()[name] = values
					}
					w.WriteHeader(tt.status)
					fmt.Fprint(w, tt.body)
				}
			})
			err := c.call(t.Context(), tt.method, "/x", nil, nil)
			waited := time.Since(time.Unix(start, 0))
			if waited != tt.wait || (err == nil) != (tt.err == "") || !strings.Contains(fault.Text(err), tt.err) {
				t.Errorf("%s: waited %v, and got %s", tt.name, waited, fault.Text(err))
			}
		})
	}
}

func TestOnlyGitHubsOwnServiceGetsASecondBetweenWrites(t *testing.T) {
	for url, want := range map[string]time.Duration{"https://github.com": 2 * time.Second, "https://forge.invalid": 0} {
		synctest.Test(t, func(t *testing.T) {
			c := clientOf(func(http.ResponseWriter, *http.Request) {})
			c.site.URL = url
			began := time.Now()
			for _, method := range []string{"POST", "GET", "PATCH", "POST", "GET"} {
				if err := c.call(t.Context(), method, "/x", nil, nil); err != nil {
					t.Fatal(err)
				}
			}
			if took := time.Since(began); took != want {
				t.Errorf("%s: it took %v", url, took)
			}
		})
	}
}

type brokenTransport struct{}

func (brokenTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, io.ErrUnexpectedEOF
}

func TestOnlyARateLimitIsWorthWaitingForALog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clientOf(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusForbidden)
		})
		if _, err := c.log(t.Context(), Job{logPath: "/log"}); err == nil || HasStatus(err, http.StatusForbidden) {
			t.Errorf("at a rate limit, got %v", err)
		}
		c.http.Transport = brokenTransport{}
		if _, err := c.log(t.Context(), Job{logPath: "/log"}); err != nil {
			t.Errorf("with the store out of reach, got %v", err)
		}
	})
}

func TestAHiddenCommentIsSettled(t *testing.T) {
	c := clientOf(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"minimized": {"reason": "outdated"}}, {"minimized": null}]`)
	})
	comments, err := c.hubConversation(t.Context(), Pull{})
	if err != nil || len(comments) != 2 || !comments[0].Settled || comments[1].Settled {
		t.Errorf("got %+v, %v", comments, err)
	}
}

func TestALongLogKeepsItsEnd(t *testing.T) {
	c := clientOf(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 3*maxLog), "end") })
	log, err := c.log(t.Context(), Job{logPath: "/log"})
	if err != nil || len(log) != maxLog || !strings.HasSuffix(log, "end") {
		t.Errorf("got %d bytes, %v", len(log), err)
	}
}

func TestPullsFromForksAreLeftOut(t *testing.T) {
	c := clientOf(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"head": {"repo": {"id": 2}}, "base": {"repo": {"id": 1}}},
			{"head": {"repo": null}, "base": {"repo": {"id": 1}}, "body": null, "user": null}]`)
	})
	pulls, err := (&github{client: c}).Pulls(t.Context(), time.Time{})
	if err != nil || len(pulls) != 0 {
		t.Errorf("got %+v, %v", pulls, err)
	}
}

func TestLocate(t *testing.T) {
	env := map[string]string{"GH_HOST": "hub.invalid", "CI_SERVER_URL": "https://ci.invalid:8443/lab"}
	for _, tt := range []struct {
		remote string
		given  Site
		want   string
	}{
		{"git@github.com:o/r.git", Site{}, "https://api.github.com/repos/o/r"},
		{"ssh://git@ssh.github.com:443/o/r", Site{}, "https://api.github.com/repos/o/r"},
		{"https://x:secret@GitHub.com/o/r/", Site{}, "https://api.github.com/repos/o/r"},
		{"work:o/r", Site{URL: "https://api.github.com/"}, "https://api.github.com/repos/o/r"},
		{"acme@acme.ghe.com:o/r.git", Site{}, "https://api.acme.ghe.com/repos/o/r"},
		{"git@hub.invalid:o/r.git", Site{}, "https://hub.invalid/api/v3/repos/o/r"},
		{"https://gitlab.com/a/b/r.git", Site{}, "https://gitlab.com/api/v4/projects/a%2Fb%2Fr"},
		{"https://ci.invalid:8443/lab/a/r.git", Site{}, "https://ci.invalid:8443/lab/api/v4/projects/a%2Fr"},
		{"ssh://git@ci.invalid:2222/a/r.git", Site{}, "https://ci.invalid:8443/lab/api/v4/projects/a%2Fr"},
		{"git@ci.invalid:lab/a/r.git", Site{}, "https://ci.invalid:8443/lab/api/v4/projects/lab%2Fa%2Fr"},
		{"https://hub.invalid:8443/o/r", Site{Kind: GitHub}, "https://hub.invalid:8443/api/v3/repos/o/r"},
		{"https://github.com:443/o/r", Site{}, "https://api.github.com/repos/o/r"},
		{"git@codeberg.org:o/r", Site{}, "https://codeberg.org/api/v1/repos/o/r"},
		{"https://t.invalid/git/o/r.git", Site{Kind: Gitea}, "https://t.invalid/git/api/v1/repos/o/r"},
		{"/srv/o/r.git", Site{Kind: Gitea, URL: "http://t.invalid/api/v1"}, "http://t.invalid/api/v1/repos/o/r"},
		{"/srv/o/r.git", Site{}, "the remote is a folder"},
		{"http://t.invalid/o/r.git", Site{Kind: Gitea}, "the token would go to t.invalid unencrypted"},
		{"git@github.com:r", Site{}, "the remote's path"},
		{"git@github.com:o/r", Site{URL: "ftp://x"}, "--forge-url is not"},
	} {
		site, err := Locate(t.Context(), tt.remote, tt.given, func(name string) string { return env[name] })
		got := fault.Text(err)
		if err == nil {
			got = site.repoURL()
		}
		if !strings.HasPrefix(got, tt.want) {
			t.Errorf("%s: got %s, want %s", tt.remote, got, tt.want)
		}
	}
}

func TestSameRepo(t *testing.T) {
	for other, want := range map[string]bool{
		"git@forge.invalid:O/r.git": true, "ssh://git@forge.invalid:22/o/r/": true, "https://forge.invalid/git/me/r": false,
	} {
		if SameRepo("https://forge.invalid/git/o/r.git", other) != want {
			t.Errorf("%s: want %v", other, want)
		}
	}
}

func FuzzLocate(f *testing.F) {
	f.Add("git@example.invalid:o/r.git")
	f.Add("https://example.invalid:1/a/o/r")
	f.Fuzz(func(t *testing.T, remote string) {
		// With a kind given, nothing is sent.
		site, err := Locate(t.Context(), remote, Site{Kind: Gitea}, func(string) string { return "" })
		if err == nil && strings.Count(site.Repo, "/") != 1 {
			t.Errorf("got %+v", site)
		}
	})
}

func TestEachGitHubGetsItsOwnToken(t *testing.T) {
	env := map[string]string{"GH_TOKEN": "public", "GH_ENTERPRISE_TOKEN": "server"}
	for url, want := range map[string]string{
		"https://github.com": "public", "https://acme.ghe.com": "public", "https://forge.invalid": "server",
	} {
		got, err := Site{Kind: GitHub, URL: url}.Token(func(name string) string { return env[name] })
		if err != nil || got != want {
			t.Errorf("%s: got %q and %v", url, got, err)
		}
	}
}
