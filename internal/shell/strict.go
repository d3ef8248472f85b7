// Package shell reads the shell scripts that users give as setups and checks.
package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"dsr/internal/fault"
	"dsr/internal/text"
)

func parse(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), "")
}

// Validate fails if a script is not valid shell, is in curly quotes, or is a word that was meant to turn it off.
// Such a check would fail every tier's work.
func Validate(script string) error {
	word := strings.TrimSpace(script)
	switch strings.ToLower(word) {
	case "none", "no", "off":
		return fault.Errorf("%q is no command", word).WithHint(`to run none, give an empty text: ""`)
	}
	if strings.IndexAny(word, "“”‘’„«") == 0 {
		return fault.Errorf("%s starts with a curly quote, which the shell takes for a letter", text.Line(word, 80)).
			WithHint(`use straight quotes: "`)
	}
	if _, err := parse(script); err != nil {
		return fmt.Errorf("not a valid shell command: %w", err)
	}
	return nil
}

// helpers are the functions that a strict script calls. They are plain POSIX, and leave the shell's own
// options alone: errexit and pipefail would also change what conditions mean.
//
// A part of a pipe runs in a subshell, so it notes its failure in a file. 141 is a writer whose reader left.
const helpers = `_dsr_must() {
	[ "$1" != 0 ] || return 0
	[ $# = 1 ] || printf 'dsr: this command failed: %s\n' "$2" >&2
	exit "$1"
}
_dsr_notes="${TMPDIR:-/tmp}/.dsr-pipe-$$"
_dsr_part() { case $1 in 0 | 141 | "$2") ;; *) echo "$1" >"$_dsr_notes" || kill $$ ;; esac; }
_dsr_piped() {
	[ -s "$_dsr_notes" ] || return "$1"
	read -r _dsr_status <"$_dsr_notes"
	: >"$_dsr_notes"
	return "$_dsr_status"
}
`

// Strict returns a script that fails as soon as one of the given script's commands does, or one part
// of a pipe. A command whose status the script itself looks at keeps the shell's meaning: one in a
// condition, under "!" or in $(...), or whose $? is read next. The same holds within the script's
// functions, and within a script that it spells out for "sh -c".
//
// Of several commands it names the one that failed, since a test such as "test -f x" prints nothing.
func Strict(script string) (string, error) {
	file, err := parse(script)
	if err != nil {
		return "", Validate(script)
	}
	r := rewriter{names: map[*syntax.Stmt]string{}}
	if len(file.Stmts) > 1 {
		for _, stmt := range file.Stmts {
			r.names[stmt] = oneLine(stmt)
		}
	}
	return r.rewrite(file, script)
}

func oneLine(stmt *syntax.Stmt) string {
	var source strings.Builder
	_ = syntax.NewPrinter().Print(&source, stmt) // it has just been parsed
	return text.Line(source.String(), 200)
}

// rewrite returns the strict form of a parsed script.
func (r *rewriter) rewrite(file *syntax.File, script string) (string, error) {
	r.noteFunctions(file)
	file.Stmts = r.list(file.Stmts, atTop)
	if !r.changed {
		return script, nil
	}
	var out strings.Builder
	out.WriteString(helpers)
	err := syntax.NewPrinter().Print(&out, file)
	return out.String(), err
}

// place says where a list of commands stands.
type place int

const (
	atTop    place = iota
	inBranch       // of an if or a case, or a function, where "a && b" may be a way to write "if a, then b"
	inLoop         // likewise, and the status of the last command is lost unless it is the last time round
)

type rewriter struct {
	functions map[string]function
	names     map[*syntax.Stmt]string // the statements whose failure is announced
	changed   bool
}

// list returns some statements, each followed by a test of its status.
func (r *rewriter) list(stmts []*syntax.Stmt, at place) (strict []*syntax.Stmt) {
	for i, stmt := range stmts {
		last := i == len(stmts)-1
		if stmt.Background || !last && readsStatus(stmts[i+1]) {
			strict = append(strict, stmt)
			continue
		}
		if guard := r.guard(stmt, at); guard != nil {
			strict = append(strict, guard)
			continue
		}
		strict = append(strict, r.statement(stmt, at))
		if name := r.names[stmt]; name != "" {
			strict = append(strict, r.call("_dsr_must $? "+Quote(name)))
		} else if !last || at == inLoop {
			strict = append(strict, r.call("_dsr_must $?"))
		}
	}
	return strict
}

// statement returns a statement that fails if any command within it does.
func (r *rewriter) statement(stmt *syntax.Stmt, at place) *syntax.Stmt {
	if stmt.Negated {
		return stmt
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		r.markCall(cmd)
		r.nestedShell(cmd)
	case *syntax.ArithmCmd:
		if setsVariable(stmt) { // The status of ((n++)) only tells whether n was 0.
			return block(&syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: stmt, Y: r.call("true")}})
		}
	case *syntax.FuncDecl:
		r.addStrictBody(cmd)
	case *syntax.BinaryCmd:
		return r.binary(stmt, cmd, at)
	case *syntax.Block:
		cmd.Stmts = r.list(cmd.Stmts, at)
	case *syntax.Subshell:
		cmd.Stmts = r.list(cmd.Stmts, atTop)
	case *syntax.ForClause:
		cmd.Do = r.list(cmd.Do, inLoop)
	case *syntax.WhileClause:
		cmd.Do = r.list(cmd.Do, inLoop)
	case *syntax.IfClause:
		for branch := cmd; branch != nil; branch = branch.Else {
			branch.Then = r.list(branch.Then, inBranch)
		}
	case *syntax.CaseClause:
		for _, item := range cmd.Items {
			item.Stmts = r.list(item.Stmts, inBranch)
		}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			cmd.Stmt = r.statement(cmd.Stmt, at)
		}
	}
	return stmt
}

func (r *rewriter) binary(stmt *syntax.Stmt, cmd *syntax.BinaryCmd, at place) *syntax.Stmt {
	switch cmd.Op {
	case syntax.Pipe, syntax.PipeAll:
		cmd.X, cmd.Y = r.writers(cmd.X), r.statement(cmd.Y, at)
		return block(stmt, r.call("_dsr_piped $?"))
	case syntax.AndStmt:
		cmd.X = r.statement(cmd.X, at)
	case syntax.OrStmt:
		// "a || exit 1" asks that a pass. Before any other "||", a is a condition.
		if givesUp(r.ending(cmd.Y)) {
			cmd.X = r.statement(cmd.X, at)
		}
	}
	cmd.Y = r.statement(cmd.Y, at)
	return stmt
}

// writers has each of the parts before the last of a pipe note its failure.
func (r *rewriter) writers(stmt *syntax.Stmt) *syntax.Stmt {
	if isOperator(stmt, syntax.Pipe, syntax.PipeAll) {
		pipe := stmt.Cmd.(*syntax.BinaryCmd)
		pipe.X, pipe.Y = r.writers(pipe.X), r.writers(pipe.Y)
		return stmt
	}
	harmless := "0"
	if isSearch(stmt) {
		harmless = "1" // it found nothing
	}
	trap := r.call("trap '_dsr_part $? " + harmless + "' EXIT")
	return &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{trap, r.statement(stmt, atTop)}}}
}

// call returns a simple command, given as shell text.
func (r *rewriter) call(text string) *syntax.Stmt {
	r.changed = true
	return &syntax.Stmt{Cmd: &syntax.CallExpr{Args: []*syntax.Word{literal(text)}}}
}

func literal(text string) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: text}}}
}

func block(stmts ...*syntax.Stmt) *syntax.Stmt { return &syntax.Stmt{Cmd: &syntax.Block{Stmts: stmts}} }

func isOperator(stmt *syntax.Stmt, operators ...syntax.BinCmdOperator) bool {
	cmd, ok := stmt.Cmd.(*syntax.BinaryCmd)
	return ok && !stmt.Negated && slices.Contains(operators, cmd.Op)
}

// words returns the words of a simple command, with "" for each that is not plain text.
func words(stmt *syntax.Stmt) (all []string) {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			all = append(all, word.Lit())
		}
	}
	return all
}

func isSearch(stmt *syntax.Stmt) bool {
	argv := words(stmt)
	if len(argv) > 1 && argv[0] == "git" {
		argv = argv[1:]
	}
	return len(argv) > 0 && slices.Contains([]string{"grep", "egrep", "fgrep", "zgrep", "rg"}, argv[0])
}

// readsStatus reports whether the first thing that a statement runs looks at the status of the one before.
func readsStatus(stmt *syntax.Stmt) (reads bool) {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return readsStatus(cmd.X)
	case *syntax.IfClause:
		return startsWithStatus(cmd.Cond)
	case *syntax.Block:
		return startsWithStatus(cmd.Stmts)
	case *syntax.Subshell:
		return startsWithStatus(cmd.Stmts)
	case *syntax.CaseClause:
		return mentionsStatus(cmd.Word)
	case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		return false
	}
	return mentionsStatus(stmt)
}

func startsWithStatus(stmts []*syntax.Stmt) bool { return len(stmts) > 0 && readsStatus(stmts[0]) }

func mentionsStatus(root syntax.Node) (mentions bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if expansion, ok := node.(*syntax.ParamExp); ok && expansion.Param != nil {
			mentions = mentions || expansion.Param.Value == "?" || expansion.Param.Value == "PIPESTATUS"
		}
		return !mentions
	})
	return mentions
}
