package taskfile

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/checkout"
	"dsr/internal/fault"
	"dsr/internal/text"
	"dsr/internal/yamlfile"
)

// Output is what the command of `each: {run: ...}` printed, and how it ended.
type Output struct {
	Stdout   []byte
	Stderr   string
	ExitCode int
}

// list holds the items of one entry.
type list struct {
	items []item
	// data is set for items that may have fields. For a glob or a list of words,
	// {{item.name}} is no placeholder, and may be the text of a template that the task speaks of.
	data    bool
	grouped bool
}

// list reads an entry's "each". It reports false once it has recorded a fault.
func (l *loader) list(each *yamlfile.Node) (list, bool) {
	if yamlfile.IsMap(each) {
		return l.listFromSource(each)
	}
	if yamlfile.IsText(each) && strings.ContainsAny(each.Value, "*?,") {
		l.file.Errorf(each, "%q could be one item or many", each.Value).Hint =
			`write {glob: "PATTERN"} for paths, or [a, b] for a list`
		return list{}, false
	}
	if !slices.ContainsFunc(yamlfile.Items(each), yamlfile.IsMap) {
		var words []string
		l.file.Decode(each, &words)
		return list{items: textItems(words)}, true
	}
	if !l.file.FitsJSON(each, MaxSize) {
		l.overLimit(each, "the list is larger than the limit of %d MiB", MaxSize>>20)
		return list{}, false
	}
	items, err := jsonItems("each", l.file.JSON(each))
	return list{items: items, data: true}, l.noFault(each, err)
}

func (l *loader) listFromSource(each *yamlfile.Node) (list, bool) {
	var s source
	l.file.Decode(each, &s)
	given := slices.DeleteFunc([]string{"glob", "file", "run"}, func(key string) bool {
		return yamlfile.Lookup(each, key) == nil
	})
	switch {
	case len(given) != 1:
		l.file.Errorf(each, `"each" needs a list of items, or one of glob, file and run`)
		return list{}, false
	case given[0] == "glob" && s.GroupBy != "":
		l.file.Errorf(yamlfile.Lookup(each, "groupBy"), `"groupBy" goes with file or run`)
		return list{}, false
	case given[0] == "glob":
		return list{items: textItems(l.matches(s, each))}, true
	case s.Exclude != nil:
		l.file.Errorf(yamlfile.Lookup(each, "exclude"), `"exclude" goes with glob`)
		return list{}, false
	}

	at := yamlfile.Lookup(each, given[0])
	read, from := l.itemsOfFile, s.File
	if given[0] == "run" {
		l.checkCutShort(at)
		read, from = l.itemsOfCommand, s.Run
	}
	items, err := read(from)
	if err == nil && s.GroupBy != "" {
		at = yamlfile.Lookup(each, "groupBy")
		items, err = groupItems(items, strings.TrimPrefix(s.GroupBy, "."))
	}
	return list{items: items, data: true, grouped: s.GroupBy != ""}, l.noFault(at, err)
}

// noFault records err at node, unless it is nil.
func (l *loader) noFault(node *yamlfile.Node, err error) bool {
	if err != nil {
		l.file.Errorf(node, "%v", err)
	}
	return err == nil
}

func (l *loader) itemsOfFile(path string) ([]item, error) {
	name, data, err := l.readBeside(path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf("%s: no such file", name).WithHint("the path starts at the task file's folder")
	} else if err != nil {
		return nil, err
	}
	data = l.masked(data)
	if isJSON(data) || slices.Contains([]string{".json", ".jsonl", ".ndjson"}, strings.ToLower(filepath.Ext(path))) {
		return jsonItems(name, data)
	}
	return lineItems(data), nil
}

func (l *loader) itemsOfCommand(command string) ([]item, error) {
	const name = "the command's output"
	if l.Run == nil {
		return nil, fault.Errorf(`"run" can't be used here`).WithHint("save the list in a file, and use {file: PATH}")
	}
	if strings.TrimSpace(command) == "" {
		return nil, fault.Errorf(`"run" needs a command`)
	}
	output, err := l.Run(command)
	if err != nil {
		return nil, err
	}
	data, err := text.Read(name, bytes.NewReader(output.Stdout), MaxSize)
	if err != nil {
		return nil, err
	}
	data = l.masked(data)
	var items []item
	structured := isJSON(data)
	if structured {
		items, err = jsonItems(name, data)
	} else {
		items = lineItems([]byte(text.Plain(string(data))))
	}
	// A linter that finds something exits with an error, and so does a grep that finds nothing.
	const brokenPipe = 141
	findings := structured && len(items) > 0
	quiet := strings.TrimSpace(output.Stderr) == "" && (output.ExitCode == 1 || output.ExitCode == brokenPipe)
	if output.ExitCode != 0 && !findings && !quiet {
		return nil, fault.Errorf("the command exited with code %d: %s", output.ExitCode, text.Line(output.Stderr, 300)).
			WithHint("it runs read-only, with no network or token; save its output first, and use {file: PATH}")
	}
	return items, err
}

func (l *loader) masked(data []byte) []byte {
	if l.Mask == nil {
		return data
	}
	return []byte(l.Mask(string(data)))
}

// readBeside reads a file that the task file names, and returns its name for messages.
func (l *loader) readBeside(path string, limit int) (name string, data []byte, err error) {
	folder := filepath.Dir(l.file.Name)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(l.Dir, folder)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	name = checkout.Show(l.Dir, path)
	if l.Trust {
		data, err = text.ReadFile(path, limit)
		return name, data, err
	}
	root := checkout.Root(l.Dir)
	if !checkout.Holds(root, path) && !checkout.Holds(root, folder) && !strings.HasPrefix(folder, l.Dir+"/") {
		root = checkout.Root(folder) // a task file from elsewhere has its own files beside it
	}
	data, err = checkout.ReadFile(root, path, limit)
	return name, data, err
}
