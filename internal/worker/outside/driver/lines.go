package driver

import (
	"bufio"
	"encoding/json"
	"io"
	"iter"
)

// maxLine is far more than the longest reply of any model.
const maxLine = 64 << 20

// Lines yields each line of r that is a JSON object, as a T. Other lines are
// skipped, and so is a member of another type than T's, since these programs add
// to their output with every release.
func Lines[T any](r io.Reader) iter.Seq[T] {
	return func(yield func(T) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxLine)
		for lines.Scan() {
			line := lines.Bytes()
			if len(line) == 0 || line[0] != '{' || !json.Valid(line) {
				continue
			}
			var value T
			_ = json.Unmarshal(line, &value) // it fills in all that fits
			if !yield(value) {
				return
			}
		}
	}
}
