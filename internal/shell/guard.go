package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// guard returns the strict form of an "a && b" that is a way to write "if a, then b", or nil for any other statement.
// That is so where a only asks a question, or b acts on the answer: it leaves, or sets a variable.
func (r *rewriter) guard(stmt *syntax.Stmt, at place) *syntax.Stmt {
	parts := chain(stmt)
	last := len(parts) - 1
	if last == 0 {
		return nil
	}
	conditions := slices.IndexFunc(parts[:last], func(part *syntax.Stmt) bool { return !r.isQuestion(part) })
	if conditions < 0 {
		conditions = last
	}
	end := r.ending(stmt)
	leaves := startsWith(end, "return", "exit", "continue", "break")
	switch {
	case onlyFails(end) || at == inLoop && setsVariable(end):
		// Here a false condition is the good case, so its status must not become that of what holds it.
		clause := &syntax.IfClause{Cond: []*syntax.Stmt{all(parts[:last])}, Then: r.list(parts[last:], inLoop)}
		return &syntax.Stmt{Cmd: clause}
	case at != atTop && (leaves || setsVariable(end)):
		conditions = last
	case conditions == 0:
		return nil
	case at == atTop && (conditions < last || !leaves && !prepares(end)): // Any other line is a test in itself.
		return nil
	}
	body := r.statement(all(parts[conditions:]), inLoop)
	return all(append(parts[:conditions], block(body, r.call("_dsr_must $?"))))
}

// chain returns the parts of "a && b && c". Any other statement is its only part.
func chain(stmt *syntax.Stmt) []*syntax.Stmt {
	if !isOperator(stmt, syntax.AndStmt) {
		return []*syntax.Stmt{stmt}
	}
	and := stmt.Cmd.(*syntax.BinaryCmd)
	return append(chain(and.X), and.Y)
}

// all is the reverse of [chain].
func all(parts []*syntax.Stmt) *syntax.Stmt {
	joined := parts[0]
	for _, part := range parts[1:] {
		joined = &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.AndStmt, X: joined, Y: part}}
	}
	return joined
}

func (r *rewriter) isQuestion(stmt *syntax.Stmt) bool {
	if stmt.Negated {
		return true
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd:
		return true
	case *syntax.Block:
		return !slices.ContainsFunc(cmd.Stmts, func(part *syntax.Stmt) bool { return !r.isQuestion(part) })
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.AndStmt {
			return r.isQuestion(cmd.X) && r.isQuestion(cmd.Y)
		}
		return r.isQuestion(cmd.X) || r.isQuestion(cmd.Y)
	}
	argv := words(stmt)
	looksUp := len(argv) > 1 && argv[0] == "command" && (argv[1] == "-v" || argv[1] == "-V")
	return looksUp || isSearch(stmt) || startsWith(stmt, "[", "test", "type", "which", "hash") ||
		len(argv) > 0 && r.functions[argv[0]].asks
}

// ending returns the command with which a statement ends if all goes well.
func (r *rewriter) ending(stmt *syntax.Stmt) *syntax.Stmt {
	var within []*syntax.Stmt
	switch cmd := stmt.Cmd.(type) {
	case *syntax.Block:
		within = cmd.Stmts
	case *syntax.Subshell:
		within = cmd.Stmts
	case *syntax.CallExpr:
		if argv := words(stmt); len(argv) > 0 && r.functions[argv[0]].exit != nil {
			return r.functions[argv[0]].exit
		}
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.AndStmt {
			within = []*syntax.Stmt{cmd.Y}
		}
	}
	if len(within) == 0 || stmt.Negated {
		return stmt
	}
	return r.ending(within[len(within)-1])
}

// givesUp reports whether a command is false, or an exit or a return that does not say 0.
func givesUp(stmt *syntax.Stmt) bool {
	return startsWith(stmt, "false", "exit", "return") && !slices.Equal(words(stmt)[1:], []string{"0"})
}

// onlyFails is [givesUp] for a status that is spelt out, and so surely a failure.
func onlyFails(stmt *syntax.Stmt) bool {
	argv := words(stmt)
	return givesUp(stmt) && !stmt.Negated && (argv[0] == "false" || len(argv) > 1 && argv[1] != "")
}

// setsVariable reports whether a command does nothing but that.
func setsVariable(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		for node := range syntax.Preorder(cmd) {
			if _, runs := node.(*syntax.CmdSubst); runs {
				return false
			}
		}
		return len(cmd.Args) == 0
	case *syntax.ArithmCmd:
		step, ok := cmd.X.(*syntax.UnaryArithm)
		return ok && (step.Op == syntax.Inc || step.Op == syntax.Dec)
	}
	return false
}

// prepares reports whether a command only readies the shell for those that follow.
func prepares(stmt *syntax.Stmt) bool {
	_, declares := stmt.Cmd.(*syntax.DeclClause)
	return declares || setsVariable(stmt) || startsWith(stmt, ".", "source")
}

func startsWith(stmt *syntax.Stmt, programs ...string) bool {
	argv := words(stmt)
	return len(argv) > 0 && slices.Contains(programs, argv[0])
}
