package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"dsr/internal/secret"
)

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (b *builtin) write(ctx context.Context, in writeInput) (string, error) {
	err := b.change(ctx, in.Path, false, func(old current) ([]byte, error) {
		if old.unseen {
			return nil, fmt.Errorf("%s has changed since you last saw it; read it again, or use edit", in.Path)
		}
		// The model saw a placeholder where the file has a secret, and would write that back.
		if old.exists && strings.Count(in.Content, secret.Placeholder) > bytes.Count(old.content, []byte(secret.Placeholder)) {
			return nil, fmt.Errorf("%s stands for a secret in %s, which this would erase; use edit on the other lines", secret.Placeholder, in.Path)
		}
		return []byte(in.Content), nil
	})
	return fmt.Sprintf("write: wrote %d bytes to %s", len(in.Content), in.Path), err
}

// current is a file as it is before a change.
type current struct {
	exists  bool
	size    int64
	content []byte // no more than maxFile of it
	unseen  bool   // it holds work that this agent has not seen
}

// change replaces a file with what update makes of it, while no other agent's tools can.
// A change in part needs no earlier read.
func (b *builtin) change(ctx context.Context, name string, inPart bool, update func(current) ([]byte, error)) error {
	if name == "" || strings.HasSuffix(name, "/") {
		return errors.New("path must name a file")
	}
	if strings.HasPrefix(name, "~/") { // It would make a folder named ~, which is perilous to remove.
		return errors.New("~ is not expanded; give a relative or an absolute path")
	}
	path, err := b.cell.Resolve(name, true)
	if err != nil {
		return err
	}
	shared := lockFile(path)
	defer shared.Unlock()
	old, err := b.load(path)
	if err != nil {
		return err
	}
	was, _ := versionOf(bytes.NewReader(old.content), old.size) // Memory can't fail to read.
	old.unseen = old.exists && b.known.outdated(path, shared, was)
	content, err := update(old)
	if err != nil {
		return err
	}
	if old.exists && b.hooks.Replacing != nil {
		if err := b.hooks.Replacing(ctx, path, inPart || b.known.has(path)); err != nil {
			return err
		}
	}
	if err := b.cell.WriteFile(path, content); err != nil {
		return err
	}
	shared.lastWrite = writes.Add(1)
	// After an edit among changes that it has not seen, the agent still hasn't seen them.
	now := version{size: -1}
	if !old.unseen {
		now, _ = versionOf(bytes.NewReader(content), int64(len(content)))
	}
	b.known.learn(path, now)
	if b.hooks.Wrote != nil {
		b.hooks.Wrote(path)
	}
	return nil
}

func (b *builtin) load(path string) (current, error) {
	file, err := b.cell.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return current{}, nil
	}
	if err != nil {
		return current{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return current{}, err
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFile))
	return current{exists: true, size: info.Size(), content: content}, err
}
