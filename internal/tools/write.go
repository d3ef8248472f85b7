package tools

import (
	"context"
	"fmt"

	"dsr/internal/tools/edit"
)

type writeInput struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (b *builtin) write(ctx context.Context, in writeInput) (string, error) {
	warnings, err := b.apply(ctx, &change{name: in.Path, update: replaceWith([]byte(in.Content))})
	return fmt.Sprintf("wrote %d bytes to %s%s", len(in.Content), in.Path, warnings), err
}

// replaceWith returns the update that replaces all of a file.
func replaceWith(content []byte) func(current) ([]byte, error) {
	return func(old current) ([]byte, error) {
		if int64(len(content)) >= old.size {
			return content, nil
		}
		if line := edit.NewElision(old.content, content); line != "" {
			return nil, fmt.Errorf("nothing was written, since %q seems to stand for text that would be lost; "+
				"give the whole file, or change only a part", line)
		}
		return content, nil
	}
}
