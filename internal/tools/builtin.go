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
	"dsr/internal/toolname"
)

var (
	//go:embed descriptions/read.txt
	readDescription string
	//go:embed descriptions/write.txt
	writeDescription string
	//go:embed descriptions/edit.txt
	editDescription string
	//go:embed descriptions/apply_patch.txt
	patchDescription string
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
	// Allows reports whether the agent has the right to edit, or to write. A patch goes by it.
	Allows func(tool string) bool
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

// Builtin returns one agent's file and shell tools. They
// remember what that agent has read, so agents must not share them.
func Builtin(cell *sandbox.Cell, hooks Hooks) []Tool {
	b := &builtin{cell, hooks, newKnowledge()}
	return []Tool{
		reading(toolname.Read, readDescription, b.read),
		writing(toolname.Write, writeDescription, b.write),
		writing(toolname.Edit, editDescription, b.edit),
		writing(toolname.ApplyPatch, patchDescription, b.applyPatch),
		New(toolname.Bash, strings.TrimSpace(bashDescription), b.bash),
		reading(toolname.Grep, grepDescription, b.grep),
		reading(toolname.Glob, globDescription, b.glob),
	}
}

// A fileTool returns text for the model, or an error that is written for it.
type fileTool[In any] func(context.Context, In) (string, error)

func reading[In any](name, description string, run fileTool[In]) Tool {
	tool := define(name, description, run)
	tool.ReadOnly = true
	return tool
}

// writing makes a tool whose text is a report, which starts with the tool's name.
func writing[In any](name, description string, run fileTool[In]) Tool {
	return define(name, description, func(ctx context.Context, in In) (string, error) {
		report, err := run(ctx, in)
		return name + ": " + report, err
	})
}

func define[In any](name, description string, run fileTool[In]) Tool {
	return New(name, strings.TrimSpace(description), func(ctx context.Context, in In) Result {
		ctx, cancel := context.WithTimeout(ctx, fileTimeout)
		defer cancel()
		answer, err := run(ctx, in)
		if err != nil {
			return failure(name, err)
		}
		return Result{Text: answer}
	})
}

func failure(tool string, err error) Result {
	result := Failf("%s: %v", tool, err)
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
		result.Refusal = refusal.Error()
	} else if withheld, ok := errors.AsType[*withheldError](err); ok {
		result.Refusal = tool + ": " + withheld.Error()
	} else if failed, ok := errors.AsType[*fs.PathError](err); ok {
		result.Text = strings.Replace(result.Text, failed.Error(), failed.Path+": "+failed.Err.Error(), 1)
	} else if errors.Is(err, context.DeadlineExceeded) {
		result.Text = tool + ": that took too long; ask for less"
	}
	result.Text = text.Clip(result.Text, maxResult)
	return result
}
