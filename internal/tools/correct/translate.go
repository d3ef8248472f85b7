package correct

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"dsr/internal/toolname"
)

// translate turns another harness's arguments into those of dsr's tool, which for
// the text editor and for a patch they also pick.
func (c *call) translate(called string) {
	if c.name == textEditor {
		c.chooseEditor()
	}
	c.rename(c.arguments)
	switch c.name {
	case toolname.Bash:
		c.translateBash(called)
	case toolname.Read:
		c.translateRead(undecorated(called))
	case toolname.Write:
		c.translateWrite()
	case toolname.Edit:
		c.translateEdit()
	case toolname.Grep:
		c.translateGrep()
	case toolname.Glob:
		c.translateType("pattern")
	case toolname.ApplyPatch:
		c.translatePatch()
	case toolname.Subagent:
		c.translateSubagent()
	}
}

func (c *call) chooseEditor() {
	if c.arguments["command"] == nil && c.arguments["old_str"] != nil && c.arguments["new_str"] != nil {
		c.arguments["command"] = "str_replace"
	}
	switch c.arguments["command"] {
	case "view":
		c.name = toolname.Read
	case "create":
		c.name = toolname.Write
	case "str_replace":
		c.name = toolname.Edit
		setDefault(c.arguments, "new_str", "", "insert_text new_string") // Without one, the text is deleted.
	case "insert":
		c.name = toolname.Edit
		if c.arguments["insert_line"] == nil {
			return // The tool refuses the command, where it would have replaced text.
		}
	default:
		return
	}
	c.take("command")
}

// rename gives arguments their own names, and drops those that change nothing.
func (c *call) rename(arguments object) {
	i := slices.IndexFunc(dialects, func(d dialect) bool { return d.tool == c.name })
	if i < 0 {
		return
	}
	d := dialects[i]
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		own, known := lookupLoosely(d.arguments, name, argumentFillers)
		switch {
		case known:
			c.move(arguments, name, own)
		case among(name, d.ignored):
			delete(arguments, name)
			c.note(SlipArgument)
		}
	}
}

// take removes an argument and returns its value.
func (c *call) take(name string) any {
	value, given := c.arguments[name]
	if given {
		delete(c.arguments, name)
		c.note(SlipArgument)
	}
	return value
}

// takeAs removes an argument, unless its value is not of the kind that convert reads.
func takeAs[T any](c *call, name string, convert func(any) (T, bool)) (T, bool) {
	value, ok := convert(c.arguments[name])
	if ok {
		c.take(name)
	}
	return value, ok
}

func (c *call) translateRead(called string) {
	listing := among(called, listings)
	if listing && c.arguments["path"] == nil {
		c.arguments["path"] = "."
		c.note(SlipArgument)
	}
	recursive, _ := takeAs(c, "recursive", asBool)
	if recursive && listing || among(called, trees) {
		c.name, c.arguments["pattern"] = toolname.Glob, "*"
		c.note(SlipArgument)
		return
	}
	if files, _ := asList(c.arguments["path"]); len(files) > 1 {
		c.arguments["path"], c.arguments["more"] = files[0], files[1:]
		c.note(SlipType)
	}
	if lines, _ := asList(c.arguments["view_range"]); len(lines) == 2 {
		c.take("view_range")
		c.arguments["offset"], c.arguments["end_line"] = lines[0], lines[1]
	}
	first, _ := asNumber(c.arguments["offset"])
	last, _ := takeAs(c, "end_line", asNumber)
	if last >= max(first, 1) { // -1 stands for the end.
		c.arguments["limit"] = number(last - max(first, 1) + 1)
	}
}

// translateWrite also takes an object for a JSON file as that file's text.
func (c *call) translateWrite() {
	if c.arguments["mode"] == "overwrite" {
		c.take("mode")
	}
	if c.arguments["overwrite"] == true {
		c.take("overwrite")
	}
	file, _ := c.arguments["path"].(string)
	if !isObject(c.arguments["content"]) || path.Ext(file) != ".json" {
		return
	}
	// It is taken as it was written, since the order of keys may matter, as in a package's exports.
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(c.written), &members) // Then the tool refuses the object.
	for _, raw := range members {
		if value, _ := decode(string(raw)); reflect.DeepEqual(value, c.arguments["content"]) {
			c.arguments["content"] = string(raw) + "\n"
			c.note(SlipType)
		}
	}
}

func (c *call) translateEdit() {
	if c.arguments["old_string"] == nil && c.becomePatch() {
		return
	}
	if c.arguments["insert_line"] != nil {
		setDefault(c.arguments, "old_string", "", "")
	}
	edits, _ := asList(c.arguments["edits"])
	if isObject(c.arguments["edits"]) {
		edits = []any{c.arguments["edits"]}
	}
	if len(edits) == 0 || c.arguments["old_string"] != nil || !isObject(edits[0]) {
		return
	}
	for _, edit := range edits {
		edit, _ := edit.(object)
		c.rename(edit)
		// One that names another file keeps its path, and the tool refuses it.
		if file, named := edit["path"].(string); named && (c.arguments["path"] == nil || c.arguments["path"] == file) {
			c.arguments["path"] = file
			delete(edit, "path")
		}
	}
	first := edits[0].(object)
	if first["path"] != nil {
		return
	}
	c.take("edits")
	maps.Copy(c.arguments, first)
	c.arguments["more"] = edits[1:]
}

func (c *call) translateGrep() {
	c.translatePattern()
	for _, side := range []string{"before", "after"} {
		both, _ := asNumber(c.arguments["context"])
		lines, _ := takeAs(c, side, asNumber)
		if lines > both {
			c.arguments["context"] = number(lines)
		}
	}
	mode, _ := takeAs(c, "output_mode", asString)
	namesOnly, _ := takeAs(c, "names_only", asBool)
	if namesOnly || among(mode, "files_with_matches count count_matches") {
		c.arguments["count"] = true
	}
	if globs, _ := c.arguments["glob"].([]any); len(globs) > 1 {
		if words, ok := asWords(globs); ok {
			c.arguments["glob"] = "{" + strings.Join(words, ",") + "}"
			c.note(SlipType)
		}
	}
	c.translateType("glob")
	// To Gemini CLI it is a pattern for lines, so only what looks like a glob is taken for one.
	excluded, _ := c.arguments["exclude"].(string)
	if strings.ContainsAny(excluded, "*/") && c.arguments["glob"] == nil {
		c.take("exclude")
		c.arguments["glob"] = "!" + excluded
	}
}

// translateType turns a type of file into the argument that holds a glob, unless that is given.
func (c *call) translateType(argument string) {
	kind, _ := c.arguments["type"].(string)
	if kind == "" || c.arguments[argument] != nil {
		return
	}
	glob, known := lookup(fileTypes, kind)
	if !known {
		glob = "*." + kind
	}
	c.take("type")
	c.arguments[argument] = glob
}

// translatePattern writes grep's switches into its regular expression.
func (c *call) translatePattern() {
	pattern, ok := c.arguments["pattern"].(string)
	if !ok {
		return
	}
	literal, _ := takeAs(c, "literal", asBool)
	isRegex, said := takeAs(c, "is_regex", asBool)
	if literal || said && !isRegex {
		pattern = regexp.QuoteMeta(pattern)
	}
	sensitive, said := takeAs(c, "case_sensitive", asBool)
	ignore, _ := takeAs(c, "ignore_case", asBool)
	if ignore || said && !sensitive {
		pattern = "(?i)" + pattern
	}
	c.arguments["pattern"] = pattern
}

func (c *call) translateSubagent() {
	if c.arguments["tasks"] == nil && c.arguments["description"] != nil {
		setDefault(c.arguments, "prompt", c.arguments["description"], "")
	}
	if c.arguments["tasks"] == nil && c.arguments["prompt"] != nil {
		c.arguments = object{"tasks": []any{c.arguments}}
		c.note(SlipArgument)
	}
	tasks, ok := asList(c.arguments["tasks"])
	if !ok {
		return
	}
	agent := c.take("agent")
	for i := range tasks {
		if prompt, bare := tasks[i].(string); bare && agent != nil {
			tasks[i] = object{"prompt": prompt}
		}
		task, ok := tasks[i].(object)
		if !ok {
			continue
		}
		c.rename(task)
		if agent != nil { // It was given once, for all.
			setDefault(task, "agent", agent, "")
			c.arguments["tasks"] = tasks
		}
		c.renameValue(task, "agent", agentAliases)
		c.renameValue(task, "tier", tierAliases)
	}
}

func (c *call) renameValue(arguments object, name string, aliases []alias) {
	given, _ := arguments[name].(string)
	if own, _ := lookup(aliases, given); own != given {
		arguments[name] = own
		c.note(SlipArgument)
	}
}
