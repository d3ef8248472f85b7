package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"dsr/internal/toolname"
	"dsr/internal/tools/edit"
)

// PrefersPatch reports whether a model was trained to change files with apply_patch.
func PrefersPatch(model string) bool {
	name := strings.ToLower(model[strings.LastIndexByte(model, '/')+1:])
	var version float64
	_, _ = fmt.Sscanf(name, "gpt-%f", &version) // Other names have none.
	recent := version >= 4.1 && version < 35    // Azure spells 3.5 as 35.
	return recent || strings.Contains(name, "codex")
}

type patchInput struct {
	Input string `json:"input"`
	// Workdir is the folder that the patch's paths start from.
	Workdir string `json:"workdir,omitempty" jsonschema:"-"`
}

func (b *builtin) applyPatch(ctx context.Context, in patchInput) (string, error) {
	sections, err := edit.ParsePatch(in.Input)
	if err != nil {
		return "", err
	}
	var changes []*change
	var done []string
	for _, section := range sections {
		if err := b.mayPatch(section); err != nil {
			return "", err
		}
		section.Path, section.MoveTo = in.locate(section.Path), in.locate(section.MoveTo)
		c, report := changeFor(section)
		changes, done = append(changes, c), append(done, report)
	}
	warnings, err := b.apply(ctx, changes...)
	if err != nil && len(changes) > 1 {
		err = fmt.Errorf("no file was changed: %w", err)
	}
	return strings.Join(done, ", ") + warnings, err
}

func (in patchInput) locate(name string) string {
	if name == "" || in.Workdir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(in.Workdir, name)
}

// withheldError refuses a patch that needs a tool which the agent lacks.
type withheldError struct{ what, tool string }

func (e *withheldError) Error() string {
	return fmt.Sprintf("%s needs the right to %s, which is not among this agent's tools "+
		"(--tools, or the tools of its task or agent file)", e.what, e.tool)
}

func (b *builtin) mayPatch(section edit.Section) error {
	switch {
	case b.hooks.Allows == nil:
	case section.Edits() && !b.hooks.Allows(toolname.Edit):
		return &withheldError{"updating a file", toolname.Edit}
	case (section.Action != edit.Update || section.MoveTo != "") && !b.hooks.Allows(toolname.Write):
		return &withheldError{"adding, deleting or moving a file", toolname.Write}
	}
	return nil
}

// changeFor returns the change that a section asks for, and what to say once it is made.
func changeFor(section edit.Section) (c *change, report string) {
	c = &change{name: section.Path, inPart: section.Action == edit.Update, remove: section.Action == edit.Delete}
	c.update = func(old current) ([]byte, error) {
		switch {
		case !old.exists && section.Action != edit.Add:
			return nil, errors.New("it does not exist")
		case section.Action == edit.Add && old.size > maxFile: // It could not be put back.
			return nil, errTooLarge
		case section.Action == edit.Add:
			return replaceWith([]byte(section.Content))(old)
		case section.Edits():
			return editText(old, "", section.Apply)
		}
		return old.content, nil
	}
	switch {
	case section.Action == edit.Add:
		return c, "added " + section.Path
	case section.Action == edit.Delete:
		return c, "deleted " + section.Path
	case filepath.Clean(cmp.Or(section.MoveTo, section.Path)) != filepath.Clean(section.Path):
		c.moveTo = section.MoveTo
		return c, "moved " + section.Path + " to " + section.MoveTo
	}
	return c, "updated " + section.Path
}
