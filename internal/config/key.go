package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"dsr/internal/fault"
	"dsr/internal/yamlfile"
)

// JoinKey writes a path as a dotted key, with quotes around names that hold dots.
func JoinKey(path []string) string {
	parts := slices.Clone(path)
	for i, part := range parts {
		if strings.Contains(part, ".") {
			parts[i] = `"` + part + `"`
		}
	}
	return strings.Join(parts, ".")
}

// splitKey returns the path of a dotted key and the type of its value. A name
// that holds dots needs no quotes, since it runs up to the next known key.
func splitKey(key string) (path []string, t reflect.Type, err error) {
	parts := splitDots(key)
	if slices.Contains(parts, "") {
		return nil, nil, fault.Errorf("%q is not a key", key).WithHint("dsr config show lists them")
	}
	for t = reflect.TypeFor[Config](); len(parts) > 0; {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		n := 1
		switch t.Kind() {
		case reflect.Map:
			t = t.Elem()
			n = nameLength(parts, t)
		case reflect.Struct:
			field := yamlfile.Field(reflect.New(t).Elem(), parts[0])
			keys := yamlfile.Keys(t)
			if !field.IsValid() {
				return nil, nil, fault.Errorf("unknown key %q", JoinKey(append(path, parts[0]))).
					WithHint("%s", cmp.Or(yamlfile.DidYouMean(parts[0], keys), "the keys here are "+strings.Join(keys, ", ")))
			}
			t = field.Type()
		default:
			return nil, nil, fault.Errorf("%s has no key %q", JoinKey(path), parts[0]).WithHint("set it as a whole")
		}
		path, parts = append(path, strings.Join(parts[:n], ".")), parts[n:]
	}
	return path, t, nil
}

// nameLength returns how many of parts make up the name of a map's entry.
func nameLength(parts []string, entry reflect.Type) int {
	if entry.Kind() != reflect.Struct {
		return len(parts)
	}
	keys := yamlfile.Keys(entry)
	i := slices.IndexFunc(parts[1:], func(part string) bool { return slices.Contains(keys, part) })
	if i >= 0 {
		return i + 1
	}
	if last := len(parts) - 1; last > 0 && yamlfile.Suggest(parts[last], keys) != "" {
		return last
	}
	return len(parts)
}

// splitDots splits at the dots that are outside double quotes.
func splitDots(key string) []string {
	parts, quoted := []string{""}, false
	for _, r := range key {
		switch {
		case r == '"':
			quoted = !quoted
		case r == '.' && !quoted:
			parts = append(parts, "")
		default:
			parts[len(parts)-1] += string(r)
		}
	}
	return parts
}
