// Package correct takes a tool call as it was meant: it maps the names that other
// harnesses use, and corrects types and JSON where the meaning is plain.
//
// Start with [Call]. It finds a tool only through the agent's own toolbox, so it
// widens no right, and it never completes arguments that may have been cut off.
// What it can't be sure of it leaves as it is, for the tool to refuse.
package correct

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/text"
	"dsr/internal/toolname"
	"dsr/internal/tools"
)

// A Slip is a kind of mistake in a call.
type Slip = string

// The slips.
const (
	SlipTool     Slip = "tool"     // another name for the tool
	SlipArgument Slip = "argument" // another name for an argument, or one too many
	SlipType     Slip = "type"     // a value of another type, or in another unit
	SlipJSON     Slip = "json"     // arguments that are not a JSON object
)

// Toolbox is the tools of the agent that made a call.
type Toolbox struct {
	// Find returns the tool of a name, or one that refuses.
	Find func(name string) tools.Tool
	// Offered returns the tools that the model is shown.
	Offered func() []tools.Tool
}

// Meant is a call as it was meant.
type Meant struct {
	Tool      tools.Tool
	Arguments string
	// Slips is empty if the call needed no correcting.
	Slips []Slip
}

// call is a call while it is being corrected.
type call struct {
	name      string
	arguments object
	slips     []Slip
	// written is the text of the arguments.
	written string

	// Once the tool is known: whether it is one of dsr's own, and whether it only reads.
	own, readOnly bool
	// ignored holds the arguments that were left out though they may have meant something.
	ignored []string
}

func (c *call) note(slip Slip) {
	if !slices.Contains(c.slips, slip) {
		c.slips = append(c.slips, slip)
	}
}

// Call returns the tool and the arguments that a model meant.
func Call(name, arguments string, toolbox Toolbox) Meant {
	resolved, ambiguous := resolve(name, toolbox.Offered)
	c := &call{name: resolved, written: arguments}
	value, repaired := parse(arguments)
	c.arguments = c.asObject(value)
	if repaired && c.arguments != nil {
		c.note(SlipJSON)
	}
	if !ambiguous && c.name != textEditor && toolbox.Find(c.name).Unknown {
		c.inferTool()
	}
	if c.arguments != nil {
		c.translate(name)
	}
	tool := toolbox.Find(c.name)
	if c.arguments != nil {
		c.fitTo(tool)
	}
	if len(c.slips) > 0 {
		arguments = encode(c.arguments)
	}
	if len(c.ignored) > 0 {
		tool = admitting(tool, c.ignored)
	}
	if c.name != name {
		c.note(SlipTool)
	}
	return Meant{Tool: tool, Arguments: arguments, Slips: c.slips}
}

// admitting has a tool's result say which arguments it did not get.
func admitting(tool tools.Tool, ignored []string) tools.Tool {
	run, names := tool.Run, text.Line(strings.Join(ignored, ", "), 200)
	tool.Run = func(ctx context.Context, arguments json.RawMessage) tools.Result {
		result := run(ctx, arguments)
		note := fmt.Sprintf("%s: ignored %s; %s", tool.Name, names, tools.Usage(tool.Accepts))
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n" + note
		return result
	}
	return tool
}

// Name returns the name of the tool that a model meant, as far as its name tells.
func Name(name string) string {
	resolved, _ := resolve(name, func() []tools.Tool { return nil })
	return resolved
}

// resolve leaves a name that fits no tool, or several, without its decoration.
func resolve(name string, offered func() []tools.Tool) (resolved string, ambiguous bool) {
	if slices.Contains(toolname.All(), name) {
		return name, false
	}
	bare := undecorated(name)
	var candidates []string
	for _, tool := range offered() {
		if tool.Name == bare {
			return bare, false
		}
		// An MCP tool may be named without "mcp__", or without its server too.
		withServer := strings.TrimPrefix(tool.Name, "mcp__")
		_, alone, _ := strings.Cut(withServer, "__")
		if among(bare, tool.Name+" "+withServer+" "+alone) {
			candidates = append(candidates, tool.Name)
		}
	}
	if own := ownName(bare); own != "" && !slices.Contains(candidates, own) {
		candidates = append(candidates, own)
	}
	if len(candidates) == 1 {
		return candidates[0], false
	}
	return bare, len(candidates) > 1
}

// undecorated removes what chat templates put around a name, as in "functions.bash:0".
func undecorated(name string) string {
	name, _, _ = strings.Cut(name, "<")
	name = strings.TrimSpace(name)
	for namespace := range strings.FieldsSeq(namespaces) {
		rest, ok := strings.CutPrefix(name, namespace)
		if ok && strings.IndexAny(rest, ".:") == 0 {
			name = rest[1:]
		}
	}
	base, index, _ := strings.Cut(name, ":")
	if strings.Trim(index, "0123456789") == "" {
		return base
	}
	return name
}

func ownName(name string) string {
	for _, own := range toolname.All() {
		if among(name, own) {
			return own
		}
	}
	if own, found := lookupLoosely(toolAliases, name, toolFillers); found {
		return own
	}
	return ""
}

// asObject returns the arguments that a JSON value holds, or nil.
func (c *call) asObject(value any) object {
	switch value := value.(type) {
	case object:
		return c.unwrap(value)
	case []any:
		if len(value) == 1 {
			return c.unwrapped(value[0])
		}
	case string:
		if inner, _ := parse(value); isObject(inner) { // encoded twice
			return c.unwrapped(inner)
		}
		// Text that begins as JSON does may be JSON that was cut off.
		if !strings.HasPrefix(strings.TrimSpace(value), "{") && c.name == toolname.Bash || isPatch(value) {
			return c.unwrapped(object{"input": value})
		}
	}
	return nil
}

// unwrap takes the arguments of one of dsr's own tools out of {"arguments": ...}.
func (c *call) unwrap(arguments object) object {
	if strings.HasPrefix(c.name, "mcp__") {
		return arguments
	}
	for name, value := range arguments {
		if encoded, ok := value.(string); ok && among(name, wrappers) {
			value, _ = parse(encoded)
		}
		if list, _ := value.([]any); len(list) == 1 {
			value = list[0]
		}
		alone := len(arguments) == 1 || len(arguments) == 2 && arguments["name"] != nil
		if alone && isObject(value) && among(name, wrappers) {
			return c.unwrapped(value)
		}
	}
	return arguments
}

func (c *call) unwrapped(value any) object {
	arguments, ok := value.(object)
	if ok {
		c.note(SlipJSON)
	}
	return arguments
}

func encode(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return strings.TrimSuffix(out.String(), "\n")
}
