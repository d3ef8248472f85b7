package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Files returns the hash of each file in a commit, by path.
func (r *Repo) Files(ctx context.Context, commit string) (map[string]string, error) {
	changes, err := r.changes(ctx, "", commit)
	files := make(map[string]string, len(changes))
	for _, c := range changes {
		files[c.path] = c.to.hash
	}
	return files, err
}

// ReadBlobs gives visit the content that each hash names, one at a time. It passes
// over those that the repository lacks.
func (r *Repo) ReadBlobs(ctx context.Context, hashes []string, visit func(hash, content string)) error {
	hashes = slices.Compact(slices.Sorted(slices.Values(hashes)))
	if err := CheckHashes(hashes...); err != nil || len(hashes) == 0 {
		return err
	}
	return r.userGit().readObjects(ctx, hashes, func(i int, content []byte) { visit(hashes[i], string(content)) })
}

// readObjects gives visit each of the named objects that exists, with its place among the names.
func (g git) readObjects(ctx context.Context, names []string, visit func(i int, content []byte)) error {
	out, in := io.Pipe()
	var catFile errgroup.Group
	catFile.Go(func() error {
		defer in.Close()
		input := strings.NewReader(strings.Join(names, "\n") + "\n")
		return g.stream(ctx, input, in, "cat-file", "--batch=%(objectsize)", "--buffer")
	})
	err := parseObjects(bufio.NewReader(out), len(names), visit)
	return errors.Join(out.Close(), catFile.Wait(), err)
}

func parseObjects(out *bufio.Reader, count int, visit func(i int, content []byte)) error {
	for i := range count {
		header, err := out.ReadString('\n')
		if err != nil {
			return err
		}
		if strings.HasSuffix(header, " missing\n") {
			continue
		}
		var size int
		if _, err := fmt.Sscan(header, &size); err != nil {
			return err
		}
		content := make([]byte, size+len("\n"))
		if _, err := io.ReadFull(out, content); err != nil {
			return err
		}
		visit(i, content[:size])
	}
	return nil
}
