package scoring

import (
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/google/renameio/v2"
)

// WeightsFile is the name of the tuned weights in dsr's state folder.
const WeightsFile = "weights.dsr"

// A weights file is, in little-endian order: the magic; a 4-byte version; the
// CRC-32 of the rest; then entries sorted by key, each a 4-byte key and a 2-byte
// weight for each head. It is searched as it lies, so opening it costs nothing.
const (
	weightsMagic   = "dsrw"
	weightsVersion = 1
	headerSize     = 12
	entrySize      = 4 + 2*heads
	weightUnit     = 1.0 / 1024
)

// The heads: the two things that are learned about each feature.
const (
	difficulty = iota
	leaning    // towards a build, when positive, or a fix
	heads
)

type weight [heads]float64

// Weights holds what [Learned] has learned. The zero Weights has learned nothing.
type Weights struct{ entries []byte }

//go:embed weights.dsr
var shipped []byte

// Shipped returns the weights that come with the package.
func Shipped() *Weights { return &Weights{shipped[headerSize:]} }

// LoadWeights reads what [Weights.Save] wrote. It returns nil and no
// error when there is no such file.
func LoadWeights(path string) (*Weights, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	w, err := decodeWeights(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}

func decodeWeights(data []byte) (*Weights, error) {
	if len(data) < headerSize || string(data[:4]) != weightsMagic {
		return nil, errors.New("not a file of dsr weights")
	}
	if v := binary.LittleEndian.Uint32(data[4:]); v != weightsVersion {
		return nil, fmt.Errorf("weights of format %d need a newer dsr", v)
	}
	entries := data[headerSize:]
	if len(entries)%entrySize != 0 || crc32.ChecksumIEEE(entries) != binary.LittleEndian.Uint32(data[8:]) {
		return nil, errors.New("the weights are damaged")
	}
	return &Weights{entries}, nil
}

// bytes returns the weights in their versioned file format.
func (w *Weights) bytes() []byte {
	data := binary.LittleEndian.AppendUint32([]byte(weightsMagic), weightsVersion)
	data = binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(w.entries))
	return append(data, w.entries...)
}

// Save replaces the file at path with the weights, all at once. It and any
// folder made for it are readable by their owner alone.
func (w *Weights) Save(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, w.bytes(), 0o600)
}

func (w *Weights) len() int { return len(w.entries) / entrySize }

func (w *Weights) keyAt(i int) uint32 { return binary.LittleEndian.Uint32(w.entries[i*entrySize:]) }

func (w *Weights) weightAt(i int) (found weight) {
	for head := range found {
		found[head] = float64(int16(binary.LittleEndian.Uint16(w.entries[i*entrySize+4+2*head:]))) * weightUnit
	}
	return found
}

func (w *Weights) lookup(key uint32) weight {
	i := sort.Search(w.len(), func(i int) bool { return w.keyAt(i) >= key })
	if i == w.len() || w.keyAt(i) != key {
		return weight{}
	}
	return w.weightAt(i)
}

// plus returns w with changes added to it. It takes changes over.
func (w *Weights) plus(changes map[uint32]weight) *Weights {
	for i := range w.len() {
		sum := changes[w.keyAt(i)]
		for head, x := range w.weightAt(i) {
			sum[head] += x
		}
		changes[w.keyAt(i)] = sum
	}
	var entries []byte
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		entries = binary.LittleEndian.AppendUint32(entries, key)
		for _, x := range changes[key] {
			units := max(math.MinInt16, min(math.MaxInt16, math.Round(x/weightUnit)))
			entries = binary.LittleEndian.AppendUint16(entries, uint16(int16(units)))
		}
	}
	return &Weights{entries}
}
