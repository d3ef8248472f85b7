package tools

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/secret"
	"dsr/internal/tools/edit"
)

// current is a file as it is before a change.
type current struct {
	exists  bool
	size    int64
	content []byte // no more than maxFile of it
	unseen  bool   // it holds work that this agent has not seen
}

// A change is what a call does to one file. Every file tool writes through [builtin.apply].
type change struct {
	name string
	// update returns the new content, or why the change can't be made.
	update func(current) ([]byte, error)
	// inPart says that the call names the text to replace, and so needs no earlier read.
	inPart bool
	remove bool
	moveTo string

	// Real paths: of the content, of the name itself (which may be a link), and of moveTo.
	path, entry, destination string
	shared                   *sharedFile
	old                      current
	content                  []byte
}

// apply makes all of the changes or none, while no other agent's tools can touch
// their files. It returns warnings for the model, each after a newline.
func (b *builtin) apply(ctx context.Context, changes ...*change) (warnings string, err error) {
	for _, c := range changes {
		if err := b.resolve(c); err != nil {
			return "", err
		}
	}
	unlock, err := lockAll(changes)
	if err != nil {
		return "", err
	}
	defer unlock()
	for _, c := range changes {
		if err := b.prepare(ctx, c); err != nil {
			return "", err
		}
	}
	if err := b.commit(changes); err != nil {
		return "", err
	}
	for _, c := range changes {
		b.record(c)
		warnings += c.warnings()
	}
	return warnings, nil
}

func (b *builtin) resolve(c *change) (err error) {
	c.path, err = b.writablePath(c.name)
	if err != nil || !c.remove && c.moveTo == "" {
		return err
	}
	folder, err := b.cell.Resolve(filepath.Dir(c.name), false)
	c.entry = filepath.Join(folder, filepath.Base(c.name))
	if err == nil && c.moveTo != "" {
		c.destination, err = b.writablePath(c.moveTo)
	}
	return err
}

func (b *builtin) writablePath(name string) (string, error) {
	if name == "" || strings.HasSuffix(name, "/") {
		return "", errors.New("path must name a file")
	}
	if strings.HasPrefix(name, "~/") { // It would make a folder named ~, which is perilous to remove.
		return "", errors.New("~ is not expanded; give a relative or an absolute path")
	}
	return b.cell.Resolve(name, true)
}

// lockAll locks files in the order of their paths, so that two calls can't wait for each other.
func lockAll(changes []*change) (unlock func(), err error) {
	var paths []string
	for _, c := range changes {
		c.shared = sharedFileAt(c.path)
		for _, path := range []string{c.path, c.destination} {
			if slices.Contains(paths, path) {
				return nil, fmt.Errorf("%s is changed twice; make it one change", c.name)
			}
			if path != "" {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	for _, path := range paths {
		sharedFileAt(path).Lock()
	}
	return func() {
		for _, path := range paths {
			sharedFileAt(path).Unlock()
		}
	}, nil
}

// prepare works out a change's content, and whether it may be made.
func (b *builtin) prepare(ctx context.Context, c *change) (err error) {
	c.old, err = b.load(c.path)
	if err != nil {
		return err
	}
	was, _ := versionOf(bytes.NewReader(c.old.content), c.old.size) // Memory can't fail to read.
	c.old.unseen = c.old.exists && b.known.outdated(c.path, c.shared, was)
	if c.old.unseen && !c.inPart {
		return fmt.Errorf("%s has changed since you last saw it; read it again first", c.name)
	}
	c.content, err = c.update(c.old)
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	}
	if c.old.exists && c.addsPlaceholder() {
		return fmt.Errorf("%s: %s stands for a secret that you were not shown, and writing it would erase that; "+
			"use edit on the other lines", c.name, secret.Placeholder)
	}
	if c.destination != "" {
		there, err := b.load(c.destination)
		if err != nil || there.exists {
			return cmp.Or(err, fmt.Errorf("%s can't move to %s, which exists", c.name, c.moveTo))
		}
	}
	if c.old.exists && b.hooks.Replacing != nil {
		return b.hooks.Replacing(ctx, c.path, c.inPart || b.known.has(c.path))
	}
	return nil
}

func (c *change) addsPlaceholder() bool {
	placeholder := []byte(secret.Placeholder)
	return bytes.Count(c.content, placeholder) > bytes.Count(c.old.content, placeholder)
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

// step is one write to the disk, with the way to take it back.
type step struct{ do, undo func() error }

// commit writes the changes, and takes them all back if one fails.
func (b *builtin) commit(changes []*change) error {
	var steps, last []step
	for _, c := range changes {
		if c.remove {
			// It is only put aside until the rest has worked, which keeps its mode.
			aside := filepath.Join(filepath.Dir(c.entry), ".dsr-"+rand.Text())
			steps = append(steps, b.renaming(c.entry, aside))
			last = append(last, step{do: func() error { return b.cell.Remove(aside) }, undo: func() error { return nil }})
		} else if !c.old.exists || !bytes.Equal(c.content, c.old.content) {
			steps = append(steps, b.writing(c))
		}
		if c.destination != "" {
			steps = append(steps, b.renaming(c.entry, c.destination))
		}
	}
	steps = append(steps, last...)
	for i, s := range steps {
		err := s.do()
		if err == nil {
			continue
		}
		for _, done := range slices.Backward(steps[:i]) {
			if undoErr := done.undo(); undoErr != nil {
				err = fmt.Errorf("%v, and an earlier change could not be taken back: %v", err, undoErr)
			}
		}
		return err
	}
	return nil
}

func (b *builtin) renaming(from, to string) step {
	return step{
		do:   func() error { return b.cell.Rename(from, to) },
		undo: func() error { return b.cell.Rename(to, from) },
	}
}

func (b *builtin) writing(c *change) step {
	return step{
		do: func() error { return b.cell.WriteFile(c.path, c.content) },
		undo: func() error {
			if !c.old.exists {
				return b.cell.Remove(c.path)
			}
			return b.cell.WriteFile(c.path, c.old.content)
		},
	}
}

// record notes a change that was made.
func (b *builtin) record(c *change) {
	c.shared.lastWrite = writes.Add(1)
	// After an edit among changes that it has not seen, the agent still hasn't seen them.
	now := version{size: -1}
	if !c.old.unseen {
		now, _ = versionOf(bytes.NewReader(c.content), int64(len(c.content)))
	}
	for _, path := range slices.Compact([]string{c.path, c.entry, c.destination}) {
		if path == "" {
			continue
		}
		b.known.learn(path, now)
		if b.hooks.Wrote != nil {
			b.hooks.Wrote(path)
		}
	}
}

// warnings says what seems wrong with the content that was written.
func (c *change) warnings() (lines string) {
	if err := edit.NewSyntaxError(c.name, c.old.content, c.content); err != nil {
		lines += fmt.Sprintf("\nwarning: %s now has a syntax error: %.300v", c.name, err)
	}
	if line := edit.NewElision(c.old.content, c.content); line != "" {
		lines += fmt.Sprintf("\nwarning: %s now holds the line %q as it is: nothing fills it in", c.name, line)
	}
	if c.addsPlaceholder() {
		lines += fmt.Sprintf("\nwarning: %s holds %s as it is, not the secret that it hid", c.name, secret.Placeholder)
	}
	return lines
}
