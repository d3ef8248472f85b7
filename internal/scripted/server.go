package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// tick is how often a waiting reply sends a keep-alive and looks for its release.
const tick = 10 * time.Millisecond

// Server plays a script. Set its fields before the first request.
type Server struct {
	// Dir is where the files that release held turns are looked for.
	Dir string
	// Observe, if set, is given each request before it is answered, one at a time.
	Observe func(*Request)

	script Script
	local  *httptest.Server

	mu       sync.Mutex
	requests []*Request
	faults   map[*Fault]int // how often each was served
	released map[string]bool
	active   int
	chance   *rand.Rand
}

// New returns a handler that plays a script.
func New(script Script) *Server {
	return &Server{script: script, faults: map[*Fault]int{}, released: map[string]bool{},
		chance: rand.New(rand.NewPCG(1, 1))}
}

// Start serves a script on a free loopback port, until [Server.Close].
func Start(script Script) *Server {
	s := New(script)
	s.local = httptest.NewServer(s)
	return s
}

// URL returns the base URL at which a started server imitates a provider.
func (s *Server) URL(provider string) string { return s.local.URL + "/" + provider }

// Close stops a started server, and breaks off the replies that are waiting.
func (s *Server) Close() {
	s.local.CloseClientConnections()
	s.local.Close()
}

// Requests returns the requests so far, refused ones included.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Release lets the turns that are held under a name go, now and from now on.
func (s *Server) Release(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released[name] = true
}

func (s *Server) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	body, err := io.ReadAll(in.Body)
	if err != nil {
		return // The client has gone.
	}
	provider, _, _ := strings.Cut(strings.TrimPrefix(in.URL.Path, "/"), "/")
	r := &Request{Provider: provider, Header: in.Header, Body: body}
	if in.Method == http.MethodGet && strings.HasSuffix(in.URL.Path, "/models") {
		s.listModels(w, r)
		return
	}
	var turn *Turn
	exchange, err := s.script.accept(in.URL.Path, r)
	if err == nil {
		turn, err = s.script.turnFor(r)
	}
	fault := s.admit(r, turn, err)
	if fault.Status != 0 {
		fault.write(w, provider)
		return
	}
	defer s.leave()
	w.Header().Set("Content-Type", "text/event-stream")
	usage := cmp.Or(turn.Usage, s.script.Usage, &Usage{Input: r.tokens(), Output: 20 + len(turn.Text+turn.Reasoning)/4})
	s.stream(in.Context(), w, turn, fault.Stream, exchange.reply(r, turn, *usage))
}

// accept reads the body into r, unless the provider would refuse it.
func (s *Script) accept(path string, r *Request) (exchange, error) {
	var e exchange
	switch {
	case !slices.Contains(Providers(), r.Provider):
	case strings.HasSuffix(path, "/chat/completions") && r.Provider != "anthropic":
		r.API, e = "chat", &chat{}
	case strings.HasSuffix(path, "/responses") && (r.Provider == "openai" || r.Provider == "azure"):
		r.API, e = "responses", &responses{}
	case strings.HasSuffix(path, "/messages") && r.Provider == "anthropic":
		r.API, e = "messages", &messages{}
	}
	if e == nil {
		return nil, &refusal{http.StatusNotFound, "not_found_error", "scripted: nothing is served at " + path}
	}
	var common struct {
		Model  string
		Stream bool
	}
	if err := cmp.Or(json.Unmarshal(r.Body, &common), json.Unmarshal(r.Body, e)); err != nil {
		return nil, invalid("Failed to deserialize the JSON body: %v", err)
	}
	r.Model = common.Model
	if !common.Stream {
		return nil, invalid("scripted: only streamed requests are served")
	}
	malformed := e.check(r)
	return e, cmp.Or(s.checkKey(r), malformed, s.checkModel(r), r.checkHistory(), s.checkWindow(r))
}

// admit records a request and returns the fault that it gets, if any. Unless
// that has a status, the request holds a slot until leave.
func (s *Server) admit(r *Request, turn *Turn, err error) (fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused, ok := errors.AsType[*refusal](err); ok {
		r.Refusal, fault = refused.message, Fault{Status: refused.status, Body: refused.body(r.Provider)}
	} else if limit := s.script.MaxConcurrent; limit > 0 && s.active >= limit {
		fault = Fault{Status: http.StatusTooManyRequests, RetryAfter: "1"}
	} else if s.chance.Float64() < s.script.Flaky {
		faults := [...]Fault{{Status: 500}, {Status: 503}, {Stream: Cut}, {Stream: Reset}, {Stream: Stall}, {Stream: Mute}}
		fault = faults[s.chance.IntN(len(faults))]
	} else {
		fault = s.nextFault(turn)
	}
	if fault.Status == 0 {
		s.active++
	}
	s.requests = append(s.requests, r)
	r.Number, r.Status = len(s.requests), cmp.Or(fault.Status, http.StatusOK)
	if s.Observe != nil {
		s.Observe(r)
	}
	return fault
}

func (s *Server) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active--
}

func (s *Server) nextFault(turn *Turn) Fault {
	for i := range turn.Faults {
		if fault := &turn.Faults[i]; fault.Times < 0 || s.faults[fault] < max(fault.Times, 1) {
			s.faults[fault]++
			return *fault
		}
	}
	return Fault{}
}

func (f Fault) write(w http.ResponseWriter, provider string) {
	plain := refusal{f.Status, "api_error", http.StatusText(f.Status)}
	if f.Status == http.StatusTooManyRequests {
		plain.code = "rate_limit_error"
	}
	if f.RetryAfter != "" {
		w.Header().Set("Retry-After", f.RetryAfter)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(f.Status)
	fmt.Fprint(w, cmp.Or(f.Body, plain.body(provider)))
}

func (s *Server) stream(ctx context.Context, w http.ResponseWriter, turn *Turn, broken Break, reply events) {
	send := func(text string) {
		fmt.Fprint(w, text)
		w.(http.Flusher).Flush()
	}
	pause := func(d time.Duration) bool {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		return ctx.Err() == nil
	}
	if send(""); broken == Mute {
		<-ctx.Done()
		return
	}
	for broken == Stall || s.held(turn.Hold) {
		if send(": keep-alive\n\n"); !pause(tick) {
			return
		}
	}
	if turn.Delay > 0 && !pause(turn.Delay) {
		return
	}
	if broken != "" {
		reply = reply[:max(1, min(len(reply)/2, len(reply)-3))]
	}
	for _, event := range reply {
		send(event)
	}
	if broken == Reset {
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) held(name string) bool {
	if name == "" {
		return false
	}
	_, err := os.Stat(filepath.Join(s.Dir, name))
	s.mu.Lock()
	defer s.mu.Unlock()
	return err != nil && !s.released[name]
}

func (s *Server) listModels(w http.ResponseWriter, r *Request) {
	if refused, ok := errors.AsType[*refusal](s.script.checkKey(r)); ok {
		Fault{Status: refused.status, Body: refused.body(r.Provider)}.write(w, r.Provider)
		return
	}
	var models []string
	for _, name := range slices.Sorted(maps.Keys(s.script.models(r.Provider))) {
		models = append(models, `{"object":"model","id":`+quote(name)+`}`)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"object":"list","data":[%s]}`, strings.Join(models, ","))
}

// WriteConfig writes a user config for dsr under configHome. It points every
// provider at the server with this URL, so that no request can reach a real one.
func WriteConfig(configHome, serverURL string) error {
	config := "providers:\n"
	for _, name := range Providers() {
		config += fmt.Sprintf("  %s: {type: %[1]s, baseURL: \"%s/%[1]s\"}\n", name, strings.TrimSuffix(serverURL, "/"))
	}
	dir := filepath.Join(configHome, "dsr")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600)
}
