package tools

import (
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"strings"
	"time"

	"dsr/internal/sandbox"
	"dsr/internal/text"
)

var (
	//go:embed descriptions/read.txt
	readDescription string
	//go:embed descriptions/write.txt
	writeDescription string
	//go:embed descriptions/edit.txt
	editDescription string
	//go:embed descriptions/bash.txt
	bashDescription string
	//go:embed descriptions/grep.txt
	grepDescription string
	//go:embed descriptions/glob.txt
	globDescription string
)

const (
	// maxResult bounds the text of a result, less its closing note.
	maxResult = 48 << 10
	// fileTimeout bounds a search, or a read far into a huge file.
	fileTimeout = time.Minute
)

// Hooks tell an agent's owner what its file tools do. Any may be nil, and
// ReadWhole may be called concurrently.
type Hooks struct {
	// Replacing may refuse a change to a file that exists. Seen says that the agent
	// has read it, or names the text to replace.
	Replacing func(ctx context.Context, realPath string, seen bool) error
	Wrote     func(realPath string)
	// ReadWhole is called when one result holds all of a file.
	ReadWhole func(realPath string)
}

// builtin is the state of one agent's tools.
type builtin struct {
	cell  *sandbox.Cell
	hooks Hooks
	known *knowledge
}

// Builtin returns one agent's read, write, edit, bash, grep and glob. They
// remember what that agent has read, so agents must not share them.
func Builtin(cell *sandbox.Cell, hooks Hooks) []Tool {
	b := &builtin{cell, hooks, newKnowledge()}
	return []Tool{
		readOnly(define("read", readDescription, b.read)),
		define("write", writeDescription, b.write),
		define("edit", editDescription, b.edit),
		New("bash", strings.TrimSpace(bashDescription), b.bash),
		readOnly(define("grep", grepDescription, b.grep)),
		readOnly(define("glob", globDescription, b.glob)),
	}
}

// define makes a tool of a function whose errors are written for the model.
func define[In any](name, description string, run func(context.Context, In) (string, error)) Tool {
	return New(name, strings.TrimSpace(description), func(ctx context.Context, in In) Result {
		ctx, cancel := context.WithTimeout(ctx, fileTimeout)
		defer cancel()
		answer, err := run(ctx, in)
		if err == nil {
			return Result{Text: answer}
		}
		result := Failf("%s: %v", name, err)
		if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
			result.Refusal = refusal.Error()
		} else if failed, ok := errors.AsType[*fs.PathError](err); ok {
			result = Failf("%s: %s: %v", name, failed.Path, failed.Err)
		} else if errors.Is(err, context.DeadlineExceeded) {
			result = Failf("%s: that took too long; ask for less, or use bash", name)
		}
		result.Text = text.Clip(result.Text, maxResult)
		return result
	})
}

func readOnly(t Tool) Tool {
	t.ReadOnly = true
	return t
}
