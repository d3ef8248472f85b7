package taskfile

import (
	"reflect"
	"strings"

	"dsr/internal/text"
	"dsr/internal/yamlfile"
)

// restOfPrompt returns what YAML took for a comment, though it is a number such
// as that of "fix bug #12". It faults a comment that may be either, such as "#fff".
func (l *loader) restOfPrompt(prompt *yamlfile.Node) string {
	if rest := l.file.CutNumber(prompt); rest != "" {
		return rest
	}
	if cut := l.file.CloseComment(prompt); len(cut) > 1 && !strings.ContainsAny(cut[1:2], " \t#") {
		l.file.Errorf(prompt, "YAML reads %q as a comment, which cuts the prompt short", text.Line(cut, 40)).Hint =
			`put quotes around the prompt, or a space after "#" if that is a comment`
	}
	return ""
}

// checkCommand faults a command whose own quotes hold what YAML took for a comment.
func (l *loader) checkCommand(command *yamlfile.Node) {
	cut := l.file.CloseComment(command)
	for _, quote := range []string{`"`, "'"} {
		if strings.Contains(cut, quote) && strings.Count(command.Value, quote)%2 == 1 {
			l.file.Errorf(command, `YAML reads " #" as the start of a comment, which cuts the command short`).Hint =
				`write "|" after the colon, and the command on the next line`
		}
	}
}

// isSentence reports whether node is a short-form task that YAML took for a key
// and its value, as it does "- fix: the login bug".
func isSentence(node *yamlfile.Node) bool {
	if !yamlfile.IsMap(node) || len(node.Content) != 2 || !yamlfile.IsBare(node) {
		return false
	}
	key, value := node.Content[0], node.Content[1]
	return yamlfile.IsText(key) && yamlfile.IsBare(key) && len(value.Content) == 0 && yamlfile.IsBare(value) &&
		yamlfile.Suggest(key.Value, yamlfile.Keys(reflect.TypeFor[entry]())) == ""
}
