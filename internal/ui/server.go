// Package ui serves the local page of dsr ui: runs, statistics, routing and tools.
//
// Start with [Listen]. The server answers only on 127.0.0.1, to requests that
// carry its token and name its own host and origin. It sets no cookie, since a
// browser would show one to every other port of the machine.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/secret"
	"dsr/internal/ui/page"
	"dsr/internal/yamlfile"
	"dsr/scoring"
)

// Options say what the page shows.
type Options struct {
	// Port is 0 for any that is free.
	Port int
	// Dir is the project's folder, and StateDir holds the runs.
	Dir, StateDir string
	Config        config.Options
	Scorer        func(*config.Config) (*scoring.Scorer, error)
	// Masker returns the masker of the secrets that the checkout in dir may hold.
	Masker func(dir string) *secret.Masker
	// Command applies, drops and changes tasks.
	Command Command
	// Budget, unless it is 0, caps in US dollars what all changes cost together.
	Budget float64
}

// Server is the page's server.
type Server struct {
	Options
	listener net.Listener
	port     string
	token    string
	// ticket is swapped for the token once.
	ticket     string
	ticketUsed atomic.Bool
	follower   follower
	actions    actions
	// serving ends when the server stops.
	serving context.Context
	// answering is held for reading by each request under way.
	answering sync.RWMutex
}

// Listen opens the server's port.
func Listen(options Options) (*Server, error) {
	listener, err := net.Listen("tcp4", fmt.Sprint("127.0.0.1:", options.Port))
	if err != nil {
		return nil, fault.Errorf("%w", err).WithHint("leave --port out to take any that is free")
	}
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	return &Server{Options: options, listener: listener, port: port, token: rand.Text(), ticket: rand.Text()}, nil
}

// URL returns the address of the page, with its token.
func (s *Server) URL() string { return "http://127.0.0.1:" + s.port + "/?token=" + s.token }

// LaunchURL returns an address that leads to the page once. It is for a
// browser's command line, which other users of the machine can read.
func (s *Server) LaunchURL() string { return "http://127.0.0.1:" + s.port + "/?ticket=" + s.ticket }

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	s.serving = ctx
	server := &http.Server{
		Handler: s.guard(s.routes()), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(s.listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	// Shutdown would wait seconds for the spare connections that browsers open.
	err := server.Close()
	s.answering.Lock() // Cancelled requests stop the programs that they started.
	defer s.answering.Unlock()
	s.actions.running.Wait()
	return err
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = page.WriteApp(w, s.readPreferences()) // A browser that has gone needs no answer.
	})
	mux.Handle("GET /api/runs", endpoint(s, s.runs))
	mux.Handle("GET /api/runs/{run}", endpoint(s, s.run))
	mux.Handle("GET /api/runs/{run}/prompts", endpoint(s, s.prompts))
	mux.Handle("GET /api/runs/{run}/details", endpoint(s, s.details))
	mux.Handle("POST /api/runs/{run}/actions", endpoint(s, s.act))
	mux.Handle("GET /api/stats", endpoint(s, s.stats))
	mux.Handle("GET /api/routing", endpoint(s, s.routing))
	mux.Handle("POST /api/preview", endpoint(s, s.preview))
	mux.Handle("POST /api/preferences", endpoint(s, s.savePreferences))
	mux.Handle("POST /api/settings", endpoint(s, s.save))
	mux.Handle("POST /api/score", endpoint(s, s.score))
	mux.Handle("GET /api/tools", endpoint(s, s.tools))
	return mux
}

func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("Content-Security-Policy", "frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		query, origin := r.URL.Query(), r.Header.Get("Origin")
		switch {
		case r.Host != "127.0.0.1:"+s.port && r.Host != "localhost:"+s.port:
			http.Error(w, "dsr ui answers only at 127.0.0.1:"+s.port, http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "dsr ui answers only its own page", http.StatusForbidden)
		case equal(query.Get("ticket"), s.ticket) && !s.ticketUsed.Swap(true):
			http.Redirect(w, r, s.URL(), http.StatusSeeOther)
		case !equal(query.Get("token"), s.token) && !equal(r.Header.Get("Authorization"), "Bearer "+s.token):
			http.Error(w, "open the address that dsr ui printed, with its token", http.StatusUnauthorized)
		default:
			const bodyLimit = 2 << 20
			r.Body = http.MaxBytesReader(w, r.Body, bodyLimit)
			s.answering.RLock()
			defer s.answering.RUnlock()
			next.ServeHTTP(w, r)
		}
	})
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// endpoint answers with what handle returns, as JSON, or with its error as text.
func endpoint[T any](s *Server, handle func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := handle(r)
		if err != nil {
			http.Error(w, s.mask(fault.Text(err)), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value)
	})
}

func readJSON[T any](r *http.Request) (body T, err error) {
	err = json.NewDecoder(r.Body).Decode(&body)
	return body, err
}

// mask returns a message without secrets, and without the lines of a config that it quotes, which may hold more.
func (s *Server) mask(message string) string {
	return s.Masker(s.Dir).Mask(yamlfile.WithoutQuotes(message))
}

func (s *Server) maskAll(messages []string) []string {
	masked := make([]string, len(messages))
	for i, message := range messages {
		masked[i] = s.mask(message)
	}
	return masked
}
