package taskfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"dsr/internal/fault"
	"dsr/internal/text"
)

// maxItem is the most bytes in one item. Linux starts no command with a variable of 128 KiB.
const maxItem = 127 << 10

// item is one element of an entry's "each".
type item struct {
	// text is what {{item}} and $DSR_ITEM hold: a string itself, and any other value as JSON.
	text string
	// structured is set when text is a JSON object or array.
	structured bool
	// name stands for the item in ids.
	name string
	// rows holds the members of a group, one JSON value a line.
	rows string
}

func textItems(texts []string) []item {
	items := make([]item, len(texts))
	for i, s := range texts {
		items[i].text = s
	}
	return items
}

// jsonItem takes compact JSON.
func jsonItem(value gjson.Result) item {
	switch value.Type {
	case gjson.Null:
		return item{}
	case gjson.String:
		return item{text: value.Str}
	}
	return item{text: value.Raw, structured: value.Type == gjson.JSON}
}

// field returns the value at a path such as "author.login" or "labels.0.name".
func (it item) field(path string) (value item, found bool) {
	if !it.structured {
		return item{}, false
	}
	steps := strings.Split(path, ".")
	for i, step := range steps {
		steps[i] = gjson.Escape(step)
	}
	result := gjson.Get(it.text, strings.Join(steps, "."))
	return jsonItem(result), result.Exists()
}

func (it item) fieldNames() (names []string) {
	if !it.structured {
		return nil
	}
	gjson.Parse(it.text).ForEach(func(key, _ gjson.Result) bool {
		names = append(names, text.Line(key.String(), 40))
		return len(names) < 30
	})
	return names
}

// isJSON tells JSON, even if broken, from lines of text such as "[id].tsx" or "[warn] slow".
func isJSON(data []byte) bool {
	data = bytes.TrimSpace(data)
	if len(data) == 0 {
		return false
	}
	next := bytes.TrimSpace(data[1:])
	switch {
	case data[0] == '{' && (len(next) == 0 || next[0] == '"'):
		return true
	case data[0] == '[' && (len(next) == 0 || next[0] == '"' || next[0] == '{'):
		return true
	case data[0] == '"':
		_, err := jsonValues("", data)
		return err == nil
	}
	return json.Valid(data)
}

// lineItems returns the lines that are not blank.
func lineItems(data []byte) (items []item) {
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = strings.TrimSpace(line)
		if line != "" {
			items = append(items, item{text: line})
		}
	}
	return items
}

// jsonItems returns the elements of a JSON array, or else a series of values such as JSON Lines.
func jsonItems(name string, data []byte) (items []item, err error) {
	values, err := jsonValues(name, data)
	if err != nil {
		return nil, err
	}
	if values == nil && strings.EqualFold(filepath.Ext(name), ".json") {
		return nil, fault.Errorf("%s is empty, as when the command that wrote it failed", name).
			WithHint("an empty list is []")
	}
	for _, value := range values {
		elements := []gjson.Result{value}
		if value.IsArray() && (len(values) == 1 || isPage(value)) {
			elements = value.Array()
		}
		for _, element := range elements {
			if element.Type != gjson.Null {
				items = append(items, jsonItem(element))
			}
		}
	}
	return items, nil
}

// isPage reports whether one of several arrays is a page of objects, as `gh api --paginate` prints them.
func isPage(array gjson.Result) bool {
	return !slices.ContainsFunc(array.Array(), func(element gjson.Result) bool { return !element.IsObject() })
}

// jsonValues returns each top-level value in compact form, so that indenting a file changes no task.
func jsonValues(name string, data []byte) (values []gjson.Result, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var raw json.RawMessage
		var compact bytes.Buffer
		err := decoder.Decode(&raw)
		if err == nil {
			err = json.Compact(&compact, raw)
		}
		if errors.Is(err, io.EOF) {
			return values, nil
		}
		if err != nil {
			return nil, placeJSONError(name, data, decoder.InputOffset(), err)
		}
		values = append(values, gjson.Parse(compact.String()))
	}
}

// placeJSONError gives the line of an error in the value that begins at start.
func placeJSONError(name string, data []byte, start int64, err error) error {
	offset := int64(len(bytes.TrimRight(data, " \t\r\n")))
	// A decoder's own offsets leave out the space between values.
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data[start:], new(json.RawMessage)))
	if ok {
		offset = min(offset, start+syntax.Offset)
	}
	line := 1 + bytes.Count(data[:max(offset-1, 0)], []byte("\n"))
	return fault.Errorf("%s:%d: not valid JSON: %w", name, line, err).
		WithHint("give a JSON array, one JSON value a line, or plain lines of text")
}

// groupItems returns one item for each value of a field, in the order in which the values first appear.
func groupItems(rows []item, path string) ([]item, error) {
	var groups []item
	members := map[string][]string{}
	for i, row := range rows {
		key, _ := row.field(path)
		if key.text == "" {
			return nil, fault.Errorf("item %d has no %q to group by", i+1, path).WithHint("%s", fieldHint(row, path))
		}
		if members[key.text] == nil {
			groups = append(groups, key)
		}
		members[key.text] = append(members[key.text], row.text)
	}
	for i, group := range groups {
		groups[i].rows = strings.Join(members[group.text], "\n")
	}
	return groups, nil
}

// fieldHint lists the fields that it has where path goes astray.
func fieldHint(it item, path string) string {
	if !it.structured {
		return "the items are plain text, and only JSON objects have fields"
	}
	owner := "the item"
	for step := range strings.SplitSeq(path, ".") {
		inner, _ := it.field(step)
		if !inner.structured {
			break
		}
		it, owner = inner, fmt.Sprintf("%q", step)
	}
	return fmt.Sprintf("the fields of %s are: %s", owner, cmp.Or(strings.Join(it.fieldNames(), ", "), "none"))
}

// nameItems gives each item its name. Objects take theirs from the first field that people would call them by.
func nameItems(items []item) {
	fields := []string{"number", "iid", "key", "id", "name", "path", "file", "filepath", "filename", "title"}
	for i, it := range items {
		label, rank := it.text, len(fields)
		if it.structured {
			gjson.Parse(it.text).ForEach(func(key, field gjson.Result) bool {
				value, place := jsonItem(field), slices.Index(fields, strings.ToLower(key.Str))
				if place >= 0 && place < rank && value.text != "" && !value.structured {
					label, rank = value.text, place
				}
				return true
			})
		}
		items[i].name = slug(label, itemSlug)
	}
}

// makeRelative takes a folder off the front of the items' paths. Linters give absolute
// ones, which would make a task's id and prompt differ from one clone to the next.
func makeRelative(items []item, dir string) {
	prefix := dir + "/"
	inJSON := strings.NewReplacer(`"`+prefix, `"`)
	for i := range items {
		it := &items[i]
		it.text = strings.TrimPrefix(it.text, prefix)
		if it.structured {
			it.text = inJSON.Replace(it.text)
		}
		it.rows = inJSON.Replace(it.rows)
	}
}

func checkItems(items []item) error {
	for i, it := range items {
		if len(it.text) > maxItem {
			return fault.Errorf("item %d is larger than the limit of %d KiB", i+1, maxItem>>10).
				WithHint("keep only the fields that the task needs; if the list is inside an object, take it out with jq")
		}
		if strings.Contains(it.text, "\x00") {
			return fault.Errorf("item %d holds a NUL byte", i+1).WithHint("put one item on each line")
		}
	}
	return nil
}
