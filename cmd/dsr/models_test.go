package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"dsr/internal/catalog"
	"dsr/internal/cli"
)

func TestModelsRefreshFromURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api.json" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"google": {"models": {"new": {"limit": {"context": 9}}}}}`)
	}))
	defer server.Close()
	app := &cli.App{Stdout: io.Discard, StateFlag: t.TempDir()}
	if err := refreshModels(t.Context(), app, server.URL+"/api.json"); err != nil {
		t.Fatal(err)
	}
	if err := refreshModels(t.Context(), app, server.URL+"/gone"); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v; want the status", err)
	}
	table, err := catalog.Table{}.WithRefreshed(app.StateDir())
	if got := table.Lookup("gemini", "gemini", "new").Context; err != nil || got != 9 {
		t.Errorf("context %d, error %v; want 9", got, err)
	}
}
