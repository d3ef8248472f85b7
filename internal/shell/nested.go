package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// mustPass is the variable by which a call tells a function that nothing looks at its status.
const mustPass = "_dsr_strict"

// function is what a call to one of the script's functions stands for.
type function struct {
	declared bool
	asks     bool         // it is only a question
	exit     *syntax.Stmt // the exit that it always comes to, as "die" does
}

func (r *rewriter) noteFunctions(file *syntax.File) {
	r.functions = map[string]function{}
	for node := range syntax.Preorder(file) {
		if decl, ok := node.(*syntax.FuncDecl); ok && decl.Name != nil {
			r.functions[decl.Name.Value] = function{
				declared: true, asks: r.isQuestion(decl.Body), exit: exitOf(decl.Body),
			}
		}
	}
}

// exitOf returns the exit of a body that does nothing before it but print, or nil.
func exitOf(body *syntax.Stmt) *syntax.Stmt {
	if block, ok := body.Cmd.(*syntax.Block); ok {
		i := slices.IndexFunc(block.Stmts, func(stmt *syntax.Stmt) bool { return !startsWith(stmt, "echo", "printf") })
		if i >= 0 && startsWith(block.Stmts[i], "exit") {
			return block.Stmts[i]
		}
	}
	return nil
}

func (r *rewriter) markCall(call *syntax.CallExpr) {
	if len(call.Args) > 0 && r.functions[call.Args[0].Lit()].declared {
		call.Assigns = append(call.Assigns, &syntax.Assign{Name: &syntax.Lit{Value: mustPass}, Value: call.Args[0]})
	}
}

// addStrictBody gives a function a second, strict body, since one caller may use it as a condition and another not.
// The choice is made with case, which leaves $? as the caller had it.
func (r *rewriter) addStrictBody(function *syntax.FuncDecl) {
	var body strings.Builder
	if function.Name == nil || syntax.NewPrinter().Print(&body, function.Body) != nil {
		return
	}
	copied, err := parse(body.String() + "\n")
	if err != nil {
		return
	}
	strict := append([]*syntax.Stmt{r.call(mustPass + "=")}, r.list(copied.Stmts, inBranch)...)
	function.Body = block(&syntax.Stmt{Cmd: &syntax.CaseClause{
		Word: literal(`"${` + mustPass + `-}"`),
		Items: []*syntax.CaseItem{
			{Patterns: []*syntax.Word{literal(Quote(function.Name.Value))}, Stmts: strict, Op: syntax.Break},
			{Patterns: []*syntax.Word{literal("*")}, Stmts: []*syntax.Stmt{function.Body}, Op: syntax.Break},
		},
	}})
}

// nestedShell makes strict the script that a command gives to "sh -c", directly or through such a program as timeout.
func (r *rewriter) nestedShell(call *syntax.CallExpr) {
	argv := words(&syntax.Stmt{Cmd: call})
	at := slices.IndexFunc(argv, func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash"}, path.Base(word))
	})
	starters := []string{"command", "env", "exec", "find", "nice", "nohup", "timeout", "xargs"}
	if at < 0 || at > 0 && !slices.Contains(starters, argv[0]) {
		return
	}
	placeholder := placeholderOf(call.Args[:at])
	for at++; at+1 < len(argv) && strings.HasPrefix(argv[at], "-"); at++ {
		switch flags := argv[at]; {
		case strings.HasPrefix(flags, "--"):
		case strings.ContainsAny(flags, "oO"): // an option's name follows
			at++
		case strings.Contains(flags, "c"):
			r.scriptWord(call.Args[at+1], placeholder)
			return
		}
	}
}

// placeholderOf returns the text that "xargs -I" replaces with each item, or "".
func placeholderOf(starter []*syntax.Word) string {
	for i, word := range starter {
		placeholder, ok := strings.CutPrefix(textOf(word.Parts, nil), "-I")
		if ok && placeholder == "" && i+1 < len(starter) {
			return textOf(starter[i+1].Parts, nil)
		}
		if ok {
			return placeholder
		}
	}
	return ""
}

// scriptWord makes strict the script in a word, unless what that adds has the placeholder in it.
// A name stands in for each expansion meanwhile.
func (r *rewriter) scriptWord(word *syntax.Word, placeholder string) {
	var script strings.Builder
	var expansions []string // each name, and the text to put in its place
	for _, part := range word.Parts {
		parts, escapable := []syntax.WordPart{part}, ""
		if quoted, ok := part.(*syntax.DblQuoted); ok {
			parts, escapable = quoted.Parts, "$`\"\\\n"
		}
		for _, part := range parts {
			if lit, ok := part.(*syntax.Lit); ok {
				script.WriteString(unescape(lit.Value, escapable))
				continue
			}
			if quoted, ok := part.(*syntax.SglQuoted); ok && !quoted.Dollar {
				script.WriteString(quoted.Value)
				continue
			}
			var source strings.Builder
			if escapable == "" || syntax.NewPrinter().Print(&source, part) != nil {
				return // Outside quotes, it may become several words.
			}
			name := fmt.Sprintf("_dsr_%d_%d_", word.Pos().Offset(), len(expansions))
			expansions = append(expansions, name, `'"`+source.String()+`"'`)
			script.WriteString(name)
		}
	}
	file, err := parse(script.String())
	if err != nil {
		return
	}
	strict, err := new(rewriter).rewrite(file, script.String())
	garbled := placeholder != "" && strings.Count(strict, placeholder) > strings.Count(script.String(), placeholder)
	if err == nil && strict != script.String() && !garbled {
		*word, r.changed = *literal(strings.NewReplacer(expansions...).Replace(Quote(strict))), true
	}
}

// unescape removes the backslash before each of some characters, or before any if none is given.
func unescape(text, escapable string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (escapable == "" || strings.IndexByte(escapable, text[i+1]) >= 0) {
			if i++; text[i] == '\n' {
				continue
			}
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}
