package yamlfile

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/fault"
)

// FrontMatter decodes the YAML between the "---" lines that open a Markdown
// file, and returns the text after them, trimmed. A file without front matter
// is all body. data is UTF-8, as text.ReadFile gives it.
//
// Such files are written for programs that don't hold them to YAML's rules, so
// unknown keys are skipped, and a value that is not YAML, such as a description
// with a colon in it, is taken as the text that it is.
func FrontMatter(path string, data []byte, into any) (body string, err error) {
	lines := splitLines(string(data))
	start := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 || !isFence(lines[start]) {
		return strings.TrimSpace(strings.Join(lines, "\n")), nil
	}
	lines[start] = ""
	end := slices.IndexFunc(lines, isFence)
	if end < 0 {
		return "", fault.Errorf("%s:%d:1: the front matter never ends", path, start+1).WithHint("close it with a line of ---")
	}
	head := lines[:end]
	err = decodeHead(path, head, into)
	if err != nil {
		err = decodeHead(path, requote(head, reflect.TypeOf(into).Elem()), into)
	}
	return strings.TrimSpace(strings.Join(lines[end+1:], "\n")), err
}

func isFence(line string) bool { return strings.TrimRight(line, " \t") == "---" }

func decodeHead(path string, lines []string, into any) error {
	f, err := Parse(path, []byte(strings.Join(lines, "\n")+"\n"))
	if err != nil {
		return err
	}
	f.Lenient = true
	if IsMap(f.Root) {
		for _, value := range f.Root.Content {
			if value.ShortTag() == "!!str" {
				value.Value += f.CutNumber(value)
			}
		}
	}
	f.Decode(f.Root, into)
	return f.Err()
}

// requote makes YAML of front matter, entry by entry, and keeps each on its line.
func requote(head []string, t reflect.Type) []string {
	out := make([]string, len(head))
	var end int
	for start := 0; start < len(head); start = end {
		for end = start + 1; end < len(head) && entryKey(head[end]) == ""; {
			end++
		}
		written := entryKey(head[start])
		i := slices.IndexFunc(fieldsOf(t), func(f field) bool { return fold(f.name) == fold(strings.Trim(written, `"'`)) })
		if i < 0 && written == "" {
			copy(out[start:], head[start:end]) // it may hold keys that are indented, so it isn't dropped unread
		}
		if i < 0 {
			continue
		}
		entry := head[start:end]
		value := strings.TrimSpace(strings.TrimLeft(strings.Join(entry, "\n")[len(written):], " :："))
		key, isText := fieldsOf(t)[i].name, fieldsOf(t)[i].typ.Kind() == reflect.String
		// A broken list stays broken: as one long item it would mean something else.
		isList := strings.HasPrefix(value, "[") || strings.HasPrefix(value, "-")
		if (isText || !isList) && decodeHead("", entry, reflect.New(t).Interface()) != nil {
			entry = []string{key + ": " + strconv.Quote(strings.Join(strings.Fields(value), " "))}
		}
		copy(out[start:], entry)
	}
	return out
}

// entryKey returns the key that a line starts with, or "".
func entryKey(line string) string {
	end := strings.IndexAny(line, ":：")
	if key := strings.TrimRight(line[:max(end, 0)], " "); !strings.ContainsAny(key, " \t#<") {
		return key
	}
	return ""
}
