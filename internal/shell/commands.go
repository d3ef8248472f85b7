package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Commands returns the words of each simple command in a script, at any depth, without running anything.
// A variable stands for its value in variables, and any other expansion for nothing.
// A script that is not valid has no commands.
func Commands(script string, variables map[string]string) (commands [][]string) {
	file, err := parse(script)
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			return true
		}
		argv := make([]string, len(call.Args))
		for i, word := range call.Args {
			argv[i] = textOf(word.Parts, variables)
		}
		commands = append(commands, argv)
		return true
	})
	return commands
}

func textOf(parts []syntax.WordPart, variables map[string]string) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(textOf(part.Parts, variables))
		case *syntax.ParamExp:
			if part.Param != nil {
				text.WriteString(variables[part.Param.Value])
			}
		}
	}
	return text.String()
}

// Join returns the script that runs a list of commands in order. It is empty if they are all blank.
func Join(commands []string) string {
	script := strings.Join(commands, "\n")
	if strings.TrimSpace(script) == "" {
		return ""
	}
	return script
}
