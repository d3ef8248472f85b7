package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"dsr/internal/scripted"
)

// requestRecord writes the files of $REQUESTS. The server answers nobody meanwhile, so a request
// only adds to them: replacing a file makes some file systems wait for the disk.
type requestRecord struct {
	dir      string
	log, all *os.File
}

func newRequestRecord(dir string) (*requestRecord, error) {
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	all, err := os.Create(filepath.Join(dir, "all.txt"))
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return &requestRecord{dir: dir, log: log, all: all}, nil
}

// add writes the request's line in the log last, so a script that awaits it finds the rest whole.
func (c *requestRecord) add(r *scripted.Request) error {
	transcript, name := r.Transcript(), fmt.Sprint(r.Number, ".txt")
	link := filepath.Join(c.dir, ".link")
	if err := errors.Join(
		os.WriteFile(filepath.Join(c.dir, fmt.Sprint(r.Number, ".json")), r.Body, 0o600),
		os.WriteFile(filepath.Join(c.dir, name), []byte(transcript), 0o600),
		os.Symlink(name, link),
		os.Rename(link, filepath.Join(c.dir, "last.txt")),
	); err != nil {
		return err
	}
	if _, err := c.all.WriteString(transcript); err != nil {
		return err
	}
	_, err := fmt.Fprintln(c.log, r.Summary())
	return err
}

func (c *requestRecord) close() {
	_ = c.log.Close()
	_ = c.all.Close()
}
