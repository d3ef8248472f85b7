package cli

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// readInput gives read a file, or standard input for "-". A signal ends the wait for it.
func (a *App) readInput(path string, read func(name string, in io.Reader) error) error {
	return a.Interruptibly(a.signals, func() error {
		name, in, err := a.OpenInput(path)
		if err != nil {
			return err
		}
		defer in.Close()
		return read(name, in)
	})
}

// ReadTask returns the text of a task: the words of args, standard input if they
// are "-", or a file. Standard input is never read unasked.
func (a *App) ReadTask(args []string, file string) (string, error) {
	task := []byte(strings.Join(args, " "))
	switch {
	case file != "" && len(args) > 0:
		return "", errors.New("give the task as words or with --file, not both")
	case file != "" || string(task) == "-":
		err := a.readInput(cmp.Or(file, "-"), func(name string, in io.Reader) (err error) {
			task, err = text.Read(name, in, orchestrator.MaxPrompt)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	words := strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(task)))
	if words == "" {
		return "", fault.Errorf("no task was given").
			WithHint(`put it in quotes, as in "fix the typo in README.md", or use --file F, or - for standard input`)
	}
	return words, nil
}
