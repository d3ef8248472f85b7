package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"dsr/internal/fault"
)

const (
	snapshotFile    = "models.jsonl"
	snapshotVersion = 1
)

// snapshot is a refreshed table: a header line, then one [Entry] a line. A run
// needs two or three of its hundreds of rows, so only those are decoded.
type snapshot struct {
	Version int    `json:"version"`
	Date    string `json:"date"`
	rows    []byte
}

func (s snapshot) lookup(name string) Model {
	quoted, _ := json.Marshal(name)
	start := bytes.Index(s.rows, append([]byte(`{"name":`), quoted...))
	var e Entry
	if start < 0 || json.NewDecoder(bytes.NewReader(s.rows[start:])).Decode(&e) != nil {
		return Model{}
	}
	return e.Model
}

func (s snapshot) names() (names []string) {
	for line := range bytes.Lines(s.rows) {
		var e Entry
		if json.Unmarshal(line, &e) == nil {
			names = append(names, e.Name)
		}
	}
	return names
}

// WithRefreshed returns t with the rows that [Refresh] left in stateDir, unless
// the built-in ones are newer. On an error the table is t, and still usable.
func (t Table) WithRefreshed(stateDir string) (Table, error) {
	path := filepath.Join(stateDir, snapshotFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return t, nil
	}
	if err != nil {
		return t, err
	}
	header, rows, _ := bytes.Cut(data, []byte("\n"))
	s := snapshot{rows: rows}
	if json.Unmarshal(header, &s) != nil || s.Version != snapshotVersion {
		return t, fault.Errorf("%s: not a model table that this dsr can read", path).
			WithHint("delete it, or run dsr models --refresh")
	}
	if s.Date >= builtInDate {
		t.refreshed = s
	}
	return t, nil
}

// Refresh stores, in stateDir, the models of a catalogue in the format of
// models.dev, and returns how many there were. A failure leaves the old rows.
func Refresh(stateDir string, catalogue []byte, now time.Time) (int, error) {
	models, err := parseUpstream(catalogue)
	if err != nil {
		return 0, err
	}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	err = enc.Encode(snapshot{Version: snapshotVersion, Date: now.UTC().Format(time.DateOnly)})
	for _, name := range slices.Sorted(maps.Keys(models)) {
		err = errors.Join(err, enc.Encode(Entry{name, models[name]}))
	}
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return 0, err
	}
	return len(models), renameio.WriteFile(filepath.Join(stateDir, snapshotFile), out.Bytes(), 0o600)
}
