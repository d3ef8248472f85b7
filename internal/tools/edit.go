package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dsr/internal/secret"
	"dsr/internal/tools/edit"
)

type editInput struct {
	Path string `json:"path"`
	edit.Replacement
	// More holds replacements that follow the first. All are made, or none.
	More []edit.Replacement `json:"more,omitempty" jsonschema:"-"`
	// InsertLine has the new text put after that line.
	InsertLine *int `json:"insert_line,omitempty" jsonschema:"-"`
}

func (b *builtin) edit(ctx context.Context, in editInput) (string, error) {
	var report string
	update := func(old current) ([]byte, error) {
		if !old.exists && (in.Old != "" || in.InsertLine != nil) {
			return nil, errors.New("it does not exist; to create it, leave old_string empty")
		}
		return editText(old, in.Old, func(content string) (edited string, err error) {
			edited, report, err = in.apply(content)
			return edited, err
		})
	}
	warnings, err := b.apply(ctx, &change{name: in.Path, inPart: true, update: update})
	return report + warnings, err
}

// editText changes a file's text in the file's own encoding.
func editText(old current, sought string, change func(string) (string, error)) ([]byte, error) {
	if old.size > maxFile {
		return nil, errTooLarge
	}
	return edit.InCharset(old.content, sought, change)
}

var errTooLarge = errors.New("it is larger than 16 MiB; change it with bash")

func (in editInput) apply(content string) (edited, report string, err error) {
	if in.InsertLine != nil {
		if in.Old != "" || len(in.More) > 0 {
			return "", "", errors.New("give either insert_line or the text to replace, not both")
		}
		edited, where, err := edit.Insert(content, *in.InsertLine, in.New)
		return edited, "changed " + in.Path + " at " + where, err
	}
	var places []string
	for i, replacement := range append([]edit.Replacement{in.Replacement}, in.More...) {
		var where string
		content, where, err = replace(content, replacement)
		if err != nil && len(in.More) > 0 {
			err = fmt.Errorf("no edit was made, since number %d failed: %w", i+1, err)
		}
		if err != nil {
			return "", "", err
		}
		places = append(places, where)
	}
	if in.Old == "" {
		return content, "created " + in.Path, nil
	}
	return content, "changed " + in.Path + " at " + strings.Join(places, "; "), nil
}

func replace(content string, r edit.Replacement) (edited, where string, err error) {
	switch {
	case r.Old == "" && content == "":
		return r.New, "", nil
	case r.Old == "":
		return "", "", errors.New("old_string is empty, but the file already has content; give the text to replace")
	case strings.Contains(r.Old, secret.Placeholder) && !strings.Contains(content, secret.Placeholder):
		return "", "", fmt.Errorf("%s stands for a secret that you were not shown; match only the text beside it",
			secret.Placeholder)
	}
	return r.Apply(content)
}
