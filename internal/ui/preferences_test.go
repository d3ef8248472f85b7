package ui

import (
	"strings"
	"testing"
)

func TestPreferencesInFormat1StillLoad(t *testing.T) {
	s := serve(t, "")
	writeFile(t, s.preferencesFile(), `{"version":1,"language":"zh","theme":"dark"}`)
	if _, page := s.ask(t, "/", ""); !strings.Contains(page, `{"language":"zh","theme":"dark"}`) {
		t.Error("the page lacks the stored preferences")
	}
}
