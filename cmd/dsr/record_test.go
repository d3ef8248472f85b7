package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"dsr/internal/scripted"
)

// resetRequests empties the log in dir. It removes all.txt, so that no "! grep" passes for want of a request.
func resetRequests(dir string) error {
	return errors.Join(os.WriteFile(filepath.Join(dir, "log"), nil, 0o600), os.RemoveAll(filepath.Join(dir, "all.txt")))
}

// recordRequest adds a request to the files in dir. The server answers nobody meanwhile, so nothing
// earlier is written again. The log comes last, so a script that awaits it finds the rest whole.
func recordRequest(dir string, r *scripted.Request) error {
	transcript, name := r.Transcript(), fmt.Sprint(r.Number, ".txt")
	link := filepath.Join(dir, ".link")
	return errors.Join(
		os.WriteFile(filepath.Join(dir, fmt.Sprint(r.Number, ".json")), r.Body, 0o600),
		os.WriteFile(filepath.Join(dir, name), []byte(transcript), 0o600),
		os.Symlink(name, link),
		os.Rename(link, filepath.Join(dir, "last.txt")),
		appendFile(filepath.Join(dir, "all.txt"), transcript),
		appendFile(filepath.Join(dir, "log"), r.Summary()+"\n"),
	)
}

func appendFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
