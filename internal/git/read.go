package git

import (
	"context"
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
	var found, hashes []string
	for _, name := range names {
		if _, hash, ok := strings.Cut(listing[name], " blob "); ok {
			found, hashes = append(found, name), append(hashes, hash)
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	contents := map[string]string{}
	err := r.userGit().readObjects(ctx, hashes, func(i int, content []byte) { contents[found[i]] = string(content) })
	return contents, err
}
