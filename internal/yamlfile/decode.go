package yamlfile

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"

	"dsr/internal/text"
)

// Decode lays n over the value that into points to, and records what does not
// fit. Structs and maps merge key by key, a list replaces a list, and a key
// without a value changes nothing. A field of type *[Node] gets its node as it is.
//
// A struct field is named by its yaml tag, and may have these:
//
//	doc:"..."         its description in a JSON Schema
//	enum:"a,b"        the values that it takes, in any case
//	list:"commas"     a single value such as "a, b" is a list of those
//	range:"positive"  refuse zero; "any" takes negative numbers, which are otherwise refused
func (f *File) Decode(n *Node, into any) {
	f.decode(n, reflect.ValueOf(into).Elem(), field{})
}

func (f *File) decode(n *Node, v reflect.Value, as field) {
	switch {
	case IsNull(n) && n != nil && n.Value == "" && as.tag.Get("range") == "positive" && !f.Lenient:
		// Such as a budget whose variable was unset: that must not come to mean no limit.
		f.Errorf(n, "%s has no value", as.label()).Hint = "give it one, or remove it"
	case IsNull(n):
	case v.Type() == reflect.TypeFor[*Node]():
		v.Set(reflect.ValueOf(n))
	case v.Kind() == reflect.Pointer:
		fresh := reflect.New(v.Type().Elem()) // the old value may be shared
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		f.decode(n, fresh.Elem(), as)
		v.Set(fresh)
	case v.Kind() == reflect.Slice:
		items := slices.DeleteFunc(slices.Clone(Items(n)), IsNull)
		if IsText(n) && as.tag.Get("list") == "commas" {
			items = splitAtCommas(n)
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			f.decode(item, v.Index(i), as)
		}
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		f.decodeScalar(n, v, as)
	case !IsMap(n):
		f.Errorf(n, "%s must be keys and values, not %s", as.label(), describe(n)).Hint = shapeHint(n, v.Type())
	case v.Kind() == reflect.Struct:
		f.decodeStruct(n, v)
	default:
		f.decodeMap(n, v)
	}
}

// SplitGlobs returns the globs in lists that were typed as "a, b". It is never nil.
func SplitGlobs(lists ...string) []string {
	globs := []string{}
	for _, item := range splitAtCommas(&Node{Value: strings.Join(lists, ",")}) {
		globs = append(globs, item.Value)
	}
	return globs
}

// splitAtCommas leaves alone the commas in braces, which are a glob's.
func splitAtCommas(n *Node) (items []*Node) {
	value, start, depth := strings.ReplaceAll(n.Value, "，", ",")+",", 0, 0
	for i, r := range value {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && (depth <= 0 || i == len(value)-1):
			item := *n
			item.Value, start = strings.TrimSpace(value[start:i]), i+1
			if item.Value != "" {
				items = append(items, &item)
			}
		}
	}
	return items
}

func shapeHint(n *Node, t reflect.Type) string {
	switch {
	case IsText(n) && strings.ContainsAny(n.Value, ":：="):
		return `write "key: value", with a plain colon and a space after it`
	case t.Kind() == reflect.Struct:
		return "the keys here are " + strings.Join(Keys(t), ", ")
	}
	return `write one "name: value" a line`
}

func (f *File) decodeStruct(n *Node, v reflect.Value) {
	fields := fieldsOf(v.Type())
	for key, value := range Pairs(n) {
		i := slices.IndexFunc(fields, func(known field) bool {
			return known.name == key.Value || f.Lenient && known.looselyIs(key.Value)
		})
		switch {
		case i >= 0:
			f.decode(value, v.FieldByIndex(fields[i].index), fields[i])
		case f.Lenient, n == f.Root && IsExtension(key.Value):
		case key.Kind != yaml.ScalarNode:
			f.Errorf(n, "a key must be text").Hint = bracesHint
		default:
			keys := Keys(v.Type())
			hint := cmp.Or(f.Hint(cmp.Or(ourWord(key.Value), key.Value), keys), "the keys here are "+strings.Join(keys, ", "))
			if IsNull(value) && n.Style&yaml.FlowStyle != 0 {
				hint = `inside { }, put a space after each ":", and quotes around text that holds a comma`
			}
			f.Errorf(key, "unknown key %q", text.Line(key.Value, 60)).Hint = hint
		}
	}
}

// ourWord returns dsr's key for one that other tools use for the same thing, or "".
func ourWord(key string) string {
	switch fold(key) {
	case "check", "checks", "test":
		return "verify"
	case "dependson", "depends", "deps", "after", "requires":
		return "needs"
	}
	return ""
}

// IsExtension reports whether a top-level key is left to other uses: an
// editor's "$schema", or an "x-" key that holds anchors.
func IsExtension(key string) bool { return key == "$schema" || strings.HasPrefix(key, "x-") }

func (f *File) decodeMap(n *Node, v reflect.Value) {
	merged := reflect.MakeMap(v.Type()) // the old map may be shared
	for key, value := range v.Seq2() {
		merged.SetMapIndex(key, value)
	}
	for key, value := range Pairs(n) {
		if key.Value == "" {
			f.Errorf(key, "a key must be text")
		}
		if key.Value == "" || IsNull(value) {
			continue
		}
		name, elem := reflect.ValueOf(key.Value).Convert(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
		if old := merged.MapIndex(name); old.IsValid() {
			elem.Set(old)
		}
		f.decode(value, elem, field{name: key.Value})
		merged.SetMapIndex(name, elem)
	}
	v.Set(merged)
}

// describe names what a node is. It doesn't quote the text, which may be a secret.
func describe(n *Node) string {
	switch {
	case IsList(n):
		return "a list"
	case IsMap(n):
		return "keys and values"
	}
	return "a single value"
}

// field is a struct field as files spell it.
type field struct {
	name  string
	index []int
	typ   reflect.Type
	tag   reflect.StructTag
}

func (f field) label() string {
	if f.name == "" {
		return "this"
	}
	return fmt.Sprintf("%q", f.name)
}

var fieldCache sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("yaml"), ","); name != "" && name != "-" {
			fields = append(fields, field{name, f.Index, f.Type, f.Tag})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// Keys returns the keys of a struct type, in order.
func Keys(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.name)
	}
	return keys
}

// Field returns the field of struct v that has the given key, or the zero Value.
func Field(v reflect.Value, key string) reflect.Value {
	for _, f := range fieldsOf(v.Type()) {
		if f.name == key {
			return v.FieldByIndex(f.index)
		}
	}
	return reflect.Value{}
}

// looselyIs reports whether a lenient file's key names the field. A field that restricts rights also
// matches a misspelt key, since skipping that key would grant more than was meant.
func (f field) looselyIs(key string) bool {
	slips := 0
	if f.tag.Get("restricts") == "true" {
		slips = 1
	}
	return levenshtein.ComputeDistance(fold(f.name), fold(key)) <= slips
}
