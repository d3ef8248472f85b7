package page

import (
	"bufio"
	"encoding/json"
	"fmt"
)

// block is JSON that a document carries for its script. The encoder escapes
// each "<", so no text can end the element that holds it.
type block struct {
	id     string
	encode func(*bufio.Writer) error
}

func valueBlock(id string, value any) block {
	return block{id, func(w *bufio.Writer) error { return json.NewEncoder(w).Encode(value) }}
}

// listBlock encodes one item at a time, since an encoder holds all of a value in memory.
func listBlock[T any](id string, items []T) block {
	return block{id, func(w *bufio.Writer) error {
		encoder := json.NewEncoder(w)
		fmt.Fprint(w, "[")
		for i, item := range items {
			if i > 0 {
				fmt.Fprint(w, ",")
			}
			if err := encoder.Encode(item); err != nil {
				return err
			}
		}
		fmt.Fprint(w, "]")
		return nil
	}}
}
