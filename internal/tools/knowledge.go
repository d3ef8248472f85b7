package tools

import (
	"hash/crc64"
	"io"
	"sync"
	"sync/atomic"
)

// version identifies the content of a file. Times would not do: they are too
// coarse to tell quick changes apart, and they move when nothing has changed.
type version struct {
	size int64
	sum  uint64
}

func versionOf(content io.ReaderAt, size int64) (version, error) {
	sum := crc64.New(crc64.MakeTable(crc64.ISO))
	_, err := io.CopyBuffer(sum, io.NewSectionReader(content, 0, maxFile), make([]byte, min(size+1, 32<<10)))
	return version{size, sum.Sum64()}, err
}

// Agents share files, whichever cell they work in, so these span the process.
var (
	writes      atomic.Int64 // counts the changes made by the file tools
	sharedFiles sync.Map     // a *sharedFile for each real path given to them
)

// sharedFile is locked for the whole of a change, so that two can't lose each other.
type sharedFile struct {
	sync.Mutex
	lastWrite int64
}

func sharedFileAt(path string) *sharedFile {
	entry, _ := sharedFiles.LoadOrStore(path, new(sharedFile))
	return entry.(*sharedFile)
}

// knowledge is what one agent knows of the files.
type knowledge struct {
	since    int64    // the count of writes when the agent began
	versions sync.Map // the version that it last read or wrote, by real path
}

func newKnowledge() *knowledge { return &knowledge{since: writes.Load()} }

func (k *knowledge) learn(path string, v version) { k.versions.Store(path, v) }

func (k *knowledge) has(path string) bool {
	_, ok := k.versions.Load(path)
	return ok
}

// outdated reports whether a file holds work that this agent has not seen: it has
// changed since the agent read it or, if it never did, an agent working beside it
// wrote there.
func (k *knowledge) outdated(path string, file *sharedFile, now version) bool {
	if known, ok := k.versions.Load(path); ok {
		return known != now
	}
	return file.lastWrite > k.since
}
