package ui

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"dsr/internal/ui/page"
)

// storedPreferences is the file that keeps the page's preferences. A browser
// can't: it keeps its storage by port, and the port changes at each start.
type storedPreferences struct {
	Version int `json:"version"`
	page.Preferences
}

func (s *Server) preferencesFile() string { return filepath.Join(s.StateDir, "ui.json") }

// readPreferences returns none if the file is missing or damaged.
func (s *Server) readPreferences() page.Preferences {
	var stored storedPreferences
	data, _ := os.ReadFile(s.preferencesFile())
	_ = json.Unmarshal(data, &stored)
	return stored.Preferences
}

func (s *Server) savePreferences(r *http.Request) (page.Preferences, error) {
	preferences, err := readJSON[page.Preferences](r)
	if err != nil {
		return preferences, err
	}
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return preferences, err
	}
	data, _ := json.Marshal(storedPreferences{1, preferences}) // It holds only strings.
	return preferences, renameio.WriteFile(s.preferencesFile(), data, 0o600)
}
