package git

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxDiff is about the most bytes that a diff for people holds.
const maxDiff = 256 << 10

// FileDiff is the change to one file.
type FileDiff struct {
	Path string `json:"path"`
	// Status is "added", "deleted", "renamed" or "modified".
	Status string `json:"status"`
	// OldPath is set for a file that was renamed.
	OldPath string `json:"oldPath,omitempty"`
	Binary  bool   `json:"binary,omitempty"`
	// Added and Removed count all of its lines, also those that Patch leaves out.
	Added   int `json:"added"`
	Removed int `json:"removed"`
	// Patch holds whole lines, from the header on, and LeftOut counts the bytes after them.
	Patch   string `json:"patch"`
	LeftOut int    `json:"leftOut,omitempty"`
}

// Diff returns [Repo.DiffFiles] as one patch.
func (r *Repo) Diff(ctx context.Context, from, to string, only ...string) (string, error) {
	files, err := r.DiffFiles(ctx, from, to, only...)
	return JoinDiffs(files), err
}

// JoinDiffs returns the changes to some files as one patch, which says where something is left out.
func JoinDiffs(files []FileDiff) string {
	var patch strings.Builder
	for _, file := range files {
		patch.WriteString(file.Patch)
		if file.LeftOut > 0 {
			fmt.Fprintf(&patch, "[%d bytes left out]\n", file.LeftOut)
		}
	}
	return patch.String()
}

// DiffFiles returns the change between two commits, for people: that of the given files, or of
// all. Every file is listed. Past 256 KiB in all, the longest are cut, so that none hides another.
func (r *Repo) DiffFiles(ctx context.Context, from, to string, only ...string) ([]FileDiff, error) {
	const mostPaths = 200 // A command line has a limit.
	args := []string{"--patch", "--find-renames", "--"}
	if len(only) <= mostPaths {
		for _, path := range only {
			args = append(args, ":(top,literal)"+path)
		}
	}
	var reader patchReader
	if err := r.diffTree(ctx, &reader, from, to, args...); err != nil {
		return nil, err
	}
	reader.endFile()
	files := reader.files
	if len(only) > mostPaths {
		wanted := slices.Sorted(slices.Values(only))
		files = slices.DeleteFunc(files, func(file FileDiff) bool {
			_, found := slices.BinarySearch(wanted, file.Path)
			return !found
		})
	}
	share := fairShare(files)
	for i := range files {
		files[i].cut(share)
	}
	return files, nil
}

// fairShare returns how many bytes each file may keep, given that the short ones need less.
func fairShare(files []FileDiff) int {
	sizes := make([]int, len(files))
	for i, file := range files {
		sizes[i] = len(file.Patch)
	}
	slices.Sort(sizes)
	left := maxDiff
	for i, size := range sizes {
		share := left / (len(sizes) - i)
		if size > share {
			return share
		}
		left -= size
	}
	return maxDiff
}

// cut keeps the whole lines within size, and always the first, which names the file.
func (f *FileDiff) cut(size int) {
	head := f.Patch[:min(size, len(f.Patch))]
	end := max(strings.LastIndexByte(head, '\n'), strings.IndexByte(f.Patch, '\n')) + 1
	f.LeftOut += len(f.Patch) - end
	f.Patch = strings.ToValidUTF8(f.Patch[:end], "\uFFFD")
}

// A patchReader splits the patch that is written to it by file, and keeps maxDiff bytes of each.
type patchReader struct {
	files []FileDiff

	file    FileDiff
	patch   []byte
	inHunks bool
	// line holds the start of the line being read, and length its size.
	line   []byte
	length int
}

func (r *patchReader) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		r.line = append(r.line, part[:min(len(part), maxDiff-len(r.line))]...)
		r.length += len(part)
		if part[len(part)-1] == '\n' {
			r.endLine()
		}
	}
	return len(p), nil
}

func (r *patchReader) endLine() {
	names, opensFile := bytes.CutPrefix(r.line, []byte("diff --git "))
	switch {
	case opensFile:
		r.endFile()
		// Both halves name the same file, unless it was renamed, and then other lines name it.
		r.file = FileDiff{Path: strings.TrimPrefix(unquote(names[len(names)/2:]), "b/"), Status: "modified"}
	case r.line[0] == '@':
		r.inHunks = true
	case !r.inHunks:
		r.file.readHeader(r.line)
	case r.line[0] == '+':
		r.file.Added++
	case r.line[0] == '-':
		r.file.Removed++
	}
	if r.file.LeftOut == 0 && len(r.patch)+r.length <= maxDiff {
		r.patch = append(r.patch, r.line...)
	} else {
		r.file.LeftOut += r.length
	}
	r.line, r.length = r.line[:0], 0
}

func (r *patchReader) endFile() {
	if len(r.patch) > 0 {
		r.file.Patch = string(r.patch)
		r.files = append(r.files, r.file)
	}
	r.patch, r.inHunks = r.patch[:0], false
}

func (f *FileDiff) readHeader(line []byte) {
	const renameFrom, renameTo = "rename from ", "rename to "
	opens := func(words string) bool { return bytes.HasPrefix(line, []byte(words)) }
	switch {
	case opens("new file "):
		f.Status = "added"
	case opens("deleted file "):
		f.Status = "deleted"
	case opens("Binary files "):
		f.Binary = true
	case opens(renameFrom):
		f.Status, f.OldPath = "renamed", unquote(line[len(renameFrom):])
	case opens(renameTo):
		f.Path = unquote(line[len(renameTo):])
	}
}

// unquote returns the path that ends a line of a header. Git quotes odd ones as C does.
func unquote(end []byte) string {
	path := strings.TrimSuffix(string(end), "\n")
	plain, err := strconv.Unquote(path)
	if err != nil || path[0] != '"' {
		return path
	}
	return plain
}
