package git

import (
	"context"
	"strconv"
	"strings"
)

// An Edit is a file that differs between two commits.
type Edit struct {
	Path string
	// Before and After are the hashes of its content, or "" where there is no such file.
	Before, After string
	// SizeBefore and SizeAfter are in bytes.
	SizeBefore, SizeAfter int64
}

// Edits returns the files that differ between two commits.
func (r *Repo) Edits(ctx context.Context, from, to string) ([]Edit, error) {
	changes, err := r.changes(ctx, from, to)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	var hashes strings.Builder
	for _, c := range changes {
		hashes.WriteString(c.from.hash + "\n" + c.to.hash + "\n")
	}
	out, err := r.userGit().output(ctx, hashes.String(), "cat-file", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	sizes := strings.Split(out, "\n")
	edits := make([]Edit, len(changes))
	for i, c := range changes {
		edits[i].Path = c.path
		edits[i].Before, edits[i].SizeBefore = contentOf(c.from, sizes[2*i])
		edits[i].After, edits[i].SizeAfter = contentOf(c.to, sizes[2*i+1])
	}
	return edits, nil
}

func contentOf(e entry, sizeLine string) (hash string, size int64) {
	if !e.isFile() {
		return "", 0
	}
	size, _ = strconv.ParseInt(sizeLine, 10, 64) // git prints a number for each object that it has
	return e.hash, size
}

// ReadFile returns what a commit holds at a path, or "" if it holds nothing there.
func (r *Repo) ReadFile(ctx context.Context, commit, path string) (content string, err error) {
	if commit == "" || strings.ContainsAny(path, "\r\n") {
		return "", nil
	}
	err = r.userGit().readObjects(ctx, []string{commit + ":" + path}, func(_ int, data []byte) { content = string(data) })
	return content, err
}

// HasText reports whether any file of a commit holds one line of text.
func (r *Repo) HasText(ctx context.Context, commit, line string) (bool, error) {
	files, err := r.FilesWith(ctx, commit, line)
	return len(files) > 0, err
}

// FilesWith lists the files of a commit that hold one line of text.
func (r *Repo) FilesWith(ctx context.Context, commit, line string) ([]string, error) {
	p, err := r.pinned(ctx)
	if err != nil || commit == "" {
		return nil, err
	}
	// The text may be a secret, so it stays off the command line.
	files, err := p.withoutIndex().list(ctx, line+"\n", "grep", "-l", "-z", "--fixed-strings", "-f", "-", commit)
	if exitedWith(err, 1) {
		return nil, nil
	}
	for i, file := range files {
		files[i] = strings.TrimPrefix(file, commit+":")
	}
	return files, err
}

// IgnoredPaths lists what git ignores in the checkout. A folder that is ignored whole is one path that ends with "/".
func (r *Repo) IgnoredPaths(ctx context.Context) ([]string, error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return nil, err
	}
	return p.withoutIndex().list(ctx, "", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}
