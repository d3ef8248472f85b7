package taskfile

import (
	"reflect"
	"slices"
	"strings"

	"dsr/internal/shell"
	"dsr/internal/text"
	"dsr/internal/yamlfile"
)

// restOf returns what YAML took for a comment after a field's prose, though it is a number such
// as that of "fix bug #12". It faults a comment that may be either, such as "#fff".
func (l *loader) restOf(field string, prose *yamlfile.Node) string {
	rest := l.file.CutNumber(prose)
	cut := l.file.CloseComment(prose)
	switch {
	case strings.HasPrefix(cut, "#{{"):
		cut, _, _ = strings.Cut(cut, " # ")
		return " " + strings.TrimSpace(cut)
	case rest == "" && len(cut) > 1 && !strings.ContainsAny(cut[1:2], " \t#"):
		l.file.Errorf(prose, "YAML reads %q as a comment, which cuts the %s short", text.Line(cut, 40), field).Hint =
			"put quotes around the " + field + `, or a space after "#" if that is a comment`
	}
	return rest
}

// checkScript faults the commands that are written at node, if they are not valid shell.
func (l *loader) checkScript(commands []string, node *yamlfile.Node) {
	if node == nil || slices.ContainsFunc(yamlfile.Items(node), l.checkCutShort) {
		return
	}
	if err := shell.Validate(shell.Join(commands)); err != nil {
		l.file.Errorf(node, "%v", err)
	}
}

// checkCutShort faults a command whose own quotes hold what YAML took for a comment, and reports whether it did.
func (l *loader) checkCutShort(command *yamlfile.Node) bool {
	cut := l.file.CloseComment(command)
	for _, quote := range []string{`"`, "'"} {
		if strings.Contains(cut, quote) && strings.Count(command.Value, quote)%2 == 1 {
			l.file.Errorf(command, `YAML reads " #" as the start of a comment, which cuts the command short`).Hint =
				`write "|" after the colon, and the command on the next line`
			return true
		}
	}
	return false
}

// isSentence reports whether node is a short-form task that YAML took for a key
// and its value, as it does "- fix: the login bug".
func isSentence(node *yamlfile.Node) bool {
	if !yamlfile.IsMap(node) || len(node.Content) != 2 || !yamlfile.IsBare(node) {
		return false
	}
	key, value := node.Content[0], node.Content[1]
	plain := yamlfile.IsText(key) && yamlfile.IsBare(key) && len(value.Content) == 0 && yamlfile.IsBare(value)
	if !plain {
		return false
	}
	switch yamlfile.Suggest(key.Value, yamlfile.Keys(reflect.TypeFor[entry]())) {
	case "":
		return true
	case "expect", "review", "candidates":
		// Tasks begin with such words, as in "- export: add CSV", and these fields take only one word.
		return strings.Contains(value.Value, " ")
	}
	return false
}
