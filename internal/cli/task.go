package cli

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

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

// ReadTask returns the text of a task: the words of args, then that of a file, or of
// standard input if the first or last word is "-". Standard input is never read unasked.
func (a *App) ReadTask(args []string, file string) (string, error) {
	words, dashed := cutDash(args)
	if dashed && file != "" {
		return "", errors.New("give - or --file, not both")
	}
	task := strings.TrimSpace(strings.Join(words, " "))
	if dashed || file != "" {
		var more string
		err := a.readInput(cmp.Or(file, "-"), func(name string, in io.Reader) error {
			data, err := text.Read(name, in, orchestrator.MaxPrompt)
			more = string(data)
			if err == nil && task != "" && strings.TrimSpace(more) == "" {
				return fault.Errorf("%s is empty", name).WithHint("to send only the words, leave out - and --file")
			}
			return err
		})
		if err != nil {
			return "", err
		}
		if task != "" { // then the rest is a log or the like, which the user may not have read
			dir, err := WorkDir()
			if err != nil {
				return "", err
			}
			more = a.ViewMasker(dir).Mask(more)
		}
		task += "\n\n" + more
	}
	task = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(task))
	if task == "" {
		return "", fault.Errorf("no task was given").
			WithHint(`put it in quotes, as in "fix the typo in README.md", or use --file F, or - for standard input`)
	}
	return task, nil
}

func cutDash(args []string) (words []string, dashed bool) {
	switch {
	case len(args) == 0:
		return nil, false
	case args[len(args)-1] == "-":
		return args[:len(args)-1], true
	case args[0] == "-":
		return args[1:], true
	}
	return args, false
}

// WarnOfUnreadInput says so if standard input holds text that nobody has read, and reports whether it does.
func (a *App) WarnOfUnreadInput() bool {
	stdin, ok := a.Stdin.(*os.File)
	if !ok || !hasUnread(stdin) {
		return false
	}
	a.Warn("input was waiting on stdin, and was not read; to send it with the task, end the command with -")
	return true
}

// hasUnread neither waits nor takes anything, since the input may be meant for the next command.
func hasUnread(f *os.File) bool {
	info, err := f.Stat()
	switch {
	case err != nil:
		return false
	case info.Mode().IsRegular():
		offset, err := f.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	case info.Mode()&fs.ModeNamedPipe == 0:
		return false
	case runtime.GOOS == "darwin": // there, a pipe's size is what it holds
		return info.Size() > 0
	}
	poll := []unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLIN}}
	_, err = unix.Poll(poll, 0)
	return err == nil && poll[0].Revents&unix.POLLIN != 0
}
