package correct

import (
	"fmt"
	"strings"

	"dsr/internal/toolname"
)

const beginPatch = "*** Begin Patch"

func isPatch(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), beginPatch) }

// becomePatch makes apply_patch of a call whose one argument is a patch.
func (c *call) becomePatch() bool {
	for _, value := range c.arguments {
		if text, _ := value.(string); isPatch(text) && len(c.arguments) == 1 {
			c.name, c.arguments = toolname.ApplyPatch, object{"input": text}
			c.note(SlipTool)
			return true
		}
	}
	return false
}

// translatePatch also reads one operation, as the Responses API's own tool takes it.
func (c *call) translatePatch() {
	if c.arguments["old_string"] != nil || c.arguments["edits"] != nil {
		c.name = toolname.Edit
		c.rename(c.arguments)
		c.translateEdit()
		return
	}
	operation, _ := c.arguments["operation"].(object)
	kind, _ := operation["type"].(string)
	verb, known := lookup([]alias{{"Add", "create_file"}, {"Update", "update_file"}, {"Delete", "delete_file"}}, kind)
	file, _ := operation["path"].(string)
	diff, _ := operation["diff"].(string)
	if known && file != "" {
		c.take("operation")
		c.arguments["input"] = fmt.Sprintf("%s\n*** %s File: %s\n%s\n*** End Patch", beginPatch, verb, file,
			strings.TrimSuffix(diff, "\n"))
	}
}
