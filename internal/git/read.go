package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
)

// A Listing gives the mode and hash of each file of a commit, by path.
type Listing map[string]string

// List returns the files of a commit.
func (r *Repo) List(ctx context.Context, commit string) (Listing, error) {
	tree, err := r.TreeOf(ctx, commit)
	if err != nil {
		return nil, err
	}
	p, err := r.pinned(ctx)
	if err != nil {
		return nil, err
	}
	records, err := p.withoutIndex().list(ctx, "", "ls-tree", "-r", "-z", "--full-tree", tree)
	listing := make(Listing, len(records))
	for _, record := range records {
		info, name, _ := strings.Cut(record, "\t")
		listing[name] = info
	}
	return listing, err
}

// Read returns the content of the named files of a listing, by path. It leaves
// out those that the listing, or a partial clone, lacks.
func (r *Repo) Read(ctx context.Context, listing Listing, names ...string) (map[string]string, error) {
	var wanted []string
	var hashes strings.Builder
	for _, name := range names {
		if _, hash, ok := strings.Cut(listing[name], " blob "); ok {
			wanted = append(wanted, name)
			fmt.Fprintln(&hashes, hash)
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	p, err := r.pinned(ctx)
	if err != nil {
		return nil, err
	}
	out, err := p.withoutIndex().output(ctx, hashes.String(), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	contents, blobs := map[string]string{}, bufio.NewReader(strings.NewReader(out))
	for _, name := range wanted {
		header, _ := blobs.ReadString('\n')
		if strings.HasSuffix(header, " missing\n") {
			continue
		}
		var size int
		if _, err := fmt.Sscan(header, &size); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		content := make([]byte, size+len("\n"))
		if _, err := io.ReadFull(blobs, content); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		contents[name] = string(content[:size])
	}
	return contents, nil
}
