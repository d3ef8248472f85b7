package correct

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"dsr/internal/shell"
	"dsr/internal/toolname"
)

func (c *call) translateBash(called string) {
	c.joinWords()
	c.timeoutInSeconds()
	command, ok := c.arguments["command"].(string)
	if !ok || strings.TrimSpace(command) == "" {
		return
	}
	workdir, _ := takeAs(c, "workdir", asString)
	if dir, patch, ok := patchCommand(command); ok {
		if !path.IsAbs(dir) {
			dir = path.Join(workdir, dir)
		}
		c.name, c.arguments = toolname.ApplyPatch, object{"input": patch}
		if dir != "" {
			c.arguments["workdir"] = dir
		}
		c.note(SlipTool)
		return
	}
	background, _ := takeAs(c, "background", asBool)
	if background || strings.Contains(plain(called), "background") {
		command = "log=$(mktemp); {\n" + command + "\n} >\"$log\" 2>&1 &\necho \"started as $!; its output goes to $log\""
	}
	if workdir != "" && workdir != "." {
		command = "cd " + quote(workdir) + " || exit\n" + command
	}
	c.arguments["command"] = command
}

// joinWords makes a command of a program and its arguments.
func (c *call) joinWords() {
	list, _ := asList(c.arguments["command"])
	words, ok := asWords(list)
	if !ok || len(words) < 2 || strings.Contains(words[0], " ") { // That may be a list of commands.
		return
	}
	// As a word, > is text to one model and a redirection to another, and a wrong guess empties a file.
	if slices.Contains(words, ">") || slices.Contains(words, ">>") {
		return
	}
	c.note(SlipType)
	if len(words) == 3 && among(path.Base(words[0]), "bash sh zsh") && slices.Contains([]string{"-c", "-lc"}, words[1]) {
		c.arguments["command"] = words[2]
		return
	}
	for i, word := range words {
		if !slices.Contains(strings.Fields("&& || | 2>&1"), word) {
			words[i] = quote(word)
		}
	}
	c.arguments["command"] = strings.Join(words, " ")
}

func quote(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\n\r'\"`\\$&|;<>()[]{}*?!#~") {
		return word
	}
	return shell.Quote(word)
}

// timeoutInSeconds reads a unit, and takes a round number that is past the longest timeout as milliseconds.
func (c *call) timeoutInSeconds() {
	timeout, _ := asNumber(c.arguments["timeout"])
	ms, _ := takeAs(c, "timeout_ms", asNumber)
	written, _ := c.arguments["timeout"].(string)
	duration, _ := time.ParseDuration(written)
	switch {
	case ms > 0:
		c.arguments["timeout"] = number(ms / 1000)
	case duration > 0:
		c.arguments["timeout"] = number(duration.Seconds())
		c.note(SlipType)
	case timeout >= 5000 && math.Mod(timeout, 1000) == 0:
		c.arguments["timeout"] = number(timeout / 1000)
		c.note(SlipType)
	}
}

// patchCommand reads a command that does nothing but run apply_patch, perhaps after a cd.
func patchCommand(command string) (dir, patch string, ok bool) {
	if !strings.Contains(command, beginPatch) {
		return "", "", false
	}
	if isPatch(command) {
		return "", command, true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		return "", "", false
	}
	last := file.Stmts[0]
	if both, isPair := last.Cmd.(*syntax.BinaryCmd); isPair && both.Op == syntax.AndStmt {
		words := wordsOf(both.X, command)
		if len(words) != 2 || words[0] != "cd" {
			return "", "", false
		}
		dir, last = words[1], both.Y
	}
	input := last
	if pipe, isPair := last.Cmd.(*syntax.BinaryCmd); isPair && slices.Equal(wordsOf(pipe.X, command), []string{"cat"}) {
		input, last = pipe.X, pipe.Y
	}
	words := wordsOf(last, command)
	switch {
	case len(words) == 0 || !among(words[0], toolname.ApplyPatch):
		return "", "", false
	case len(words) == 2:
		return dir, words[1], true
	case len(words) == 1 && len(input.Redirs) == 1 && input.Redirs[0].Hdoc != nil:
		// As it was written, also in a here-document that a shell would expand.
		return dir, command[input.Redirs[0].Hdoc.Pos().Offset():], true
	}
	return "", "", false
}

// wordsOf returns the words of a simple command, without the quotes around them.
// It returns nil if one needs a shell to expand it.
func wordsOf(statement *syntax.Stmt, source string) (words []string) {
	command, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	for _, word := range command.Args {
		var text strings.Builder
		for _, part := range word.Parts {
			written := source[part.Pos().Offset():part.End().Offset()]
			switch {
			case written == `\'`:
				text.WriteString("'")
			case written[0] == '\'':
				text.WriteString(written[1 : len(written)-1])
			case !strings.ContainsAny(written, "$`\\"):
				text.WriteString(strings.Trim(written, `"`))
			default:
				return nil
			}
		}
		words = append(words, text.String())
	}
	return words
}
