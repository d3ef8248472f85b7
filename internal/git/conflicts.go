package git

import (
	"context"
	"maps"
	"slices"
	"strings"

	"dsr/internal/git/conflict"
)

// ConflictSuffix ends the name of a file that stands for a conflict which can't be marked within the text, as
// in a binary or a deleted file. It holds the other version, if there is one.
const ConflictSuffix = ".dsr-conflict"

// A treeMerge is the outcome of merging two trees.
type treeMerge struct {
	// tree holds all that merged, with the rest marked.
	tree string
	// conflicted says that something did not, and files where, if git can tell.
	conflicted bool
	files      []string
}

// MergeMarked returns a child of tip with all of the change between from and work that merges, and the files
// in which the rest is marked for someone to settle.
func (r *Repo) MergeMarked(ctx context.Context, tip, from, work string) (commit string, files []string, err error) {
	p, err := r.pinned(ctx)
	if err != nil {
		return "", nil, err
	}
	merge, err := r.mergeMarked(ctx, p, tip, from, work)
	if err != nil {
		return "", nil, err
	}
	commit, err = r.snapshotOf(ctx, p, merge.tree, tip)
	return commit, merge.files, err
}

// Unsettled lists the files of a commit on tip that still hold marks of a conflict: more of them than either
// tip or own, the work that was merged, has there.
func (r *Repo) Unsettled(ctx context.Context, tip, own, commit string) (files []string, err error) {
	sinceTip, err := r.changes(ctx, tip, commit)
	if err != nil {
		return nil, err
	}
	sinceOwn, err := r.changes(ctx, own, commit)
	if err != nil {
		return nil, err
	}
	ownVersion := map[string]string{}
	for _, c := range sinceOwn {
		ownVersion[c.path] = c.from.hash
	}
	// A file that is just as one side has it holds no new mark.
	sinceTip = slices.DeleteFunc(sinceTip, func(c change) bool { return ownVersion[c.path] == "" || isAbsent(c.to.hash) })
	var hashes []string
	for _, c := range sinceTip {
		hashes = append(hashes, c.from.hash, c.to.hash, ownVersion[c.path])
	}
	markers := map[string]int{}
	err = r.ReadBlobs(ctx, hashes, func(hash, content string) { markers[hash] = conflict.Markers(content) })
	for _, c := range sinceTip {
		innocent := max(markers[c.from.hash], markers[ownVersion[c.path]])
		if strings.HasSuffix(c.path, ConflictSuffix) || markers[c.to.hash] > innocent {
			files = append(files, c.path)
		}
	}
	return files, err
}

func isAbsent(hash string) bool { return strings.Trim(hash, "0") == "" }

// markConflicts takes the tree and the unmerged entries that merge-tree gave for two commits. It settles the
// conflicts of changelogs, and leaves each other one in plain sight.
func (r *Repo) markConflicts(ctx context.Context, p *pin, tree string, unmerged, sides []string) (treeMerge, error) {
	theirs := theirVersions(unmerged)
	changes, err := r.changes(ctx, sides[0], tree)
	if err != nil {
		return treeMerge{}, err
	}
	merged, contents := map[string]entry{}, map[string]string{}
	var hashes []string
	for _, c := range changes {
		if _, conflicts := theirs[c.path]; conflicts {
			merged[c.path], hashes = c.to, append(hashes, c.to.hash)
		}
	}
	if err := r.ReadBlobs(ctx, hashes, func(hash, content string) { contents[hash] = content }); err != nil {
		return treeMerge{}, err
	}

	result := treeMerge{conflicted: len(theirs) == 0}
	var records []string
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		now := merged[name]
		text, found, left := conflict.Rewrite(contents[now.hash], sides[0], sides[1], conflict.IsChangelog(name))
		// Git puts a file that is in a folder's way beside it, under the name of its side.
		path := strings.TrimSuffix(strings.TrimSuffix(name, "~"+sides[0]), "~"+sides[1])
		put := indexRecord{mode: "100644", hash: theirs[name], path: path + ConflictSuffix}
		switch {
		case path != name:
			records, put.hash = append(records, "0 "+strings.Repeat("0", len(tree))+"\t"+name), now.hash
		case found > 0:
			put = indexRecord{mode: now.mode, path: name, text: text}
		}
		record, err := put.store(ctx, p)
		if err != nil {
			return treeMerge{}, err
		}
		records = append(records, record)
		if found == 0 || left > 0 || path != name {
			result.conflicted, result.files = true, append(result.files, path)
		}
	}
	result.files = slices.Compact(result.files)
	result.tree, err = editTree(ctx, p, tree, func(_ *pin, g git) error {
		return g.feed(ctx, records, "update-index", "-z", "--index-info")
	})
	return result, err
}

// theirVersions returns each path of the unmerged entries, with the hash of the second side's file if it has one.
func theirVersions(unmerged []string) map[string]string {
	versions := map[string]string{}
	for _, record := range unmerged {
		info, path, _ := strings.Cut(record, "\t")
		versions[path] = ""
		if fields := strings.Fields(info); len(fields) == 3 && fields[2] == "3" { // the last of a path's entries
			versions[path] = fields[1]
		}
	}
	return versions
}

// An indexRecord is a file to put in an index: the blob with a hash or, without one, a text.
type indexRecord struct{ mode, hash, path, text string }

func (rec indexRecord) store(ctx context.Context, p *pin) (record string, err error) {
	if rec.hash == "" {
		rec.hash, err = p.line(ctx, rec.text, "hash-object", "-w", "--stdin")
	}
	return rec.mode + " " + rec.hash + "\t" + rec.path, err
}
