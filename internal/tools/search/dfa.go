package search

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxStates bounds the memory of a dfa, which starts afresh when it has that many.
const maxStates = 2000

// dfa tells whether a line matches, in one step a character. Package regexp follows
// every thread at every character, which is ten times slower on a pattern with no
// rare literal. A dfa does that once for each state and character, and remembers.
type dfa struct {
	program *syntax.Prog
	states  map[string]*state
	start   *state
	matched *state // stands for every state after a match
}

// state is where the threads of the program are between two characters.
type state struct {
	ascii   [utf8.RuneSelf]*state
	other   map[rune]*state
	atEnd   *state
	threads []uint32
	before  rune // lineEnd, or a character that is like the last one to \b
}

// lineEnd is what [syntax.EmptyOpContext] takes for either end of the text.
const lineEnd = -1

func newDFA(program *syntax.Prog) *dfa {
	d := &dfa{program: program, matched: new(state)}
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.states, d.start = map[string]*state{}, &state{before: lineEnd}
}

func (d *dfa) matches(line []byte) bool {
	s, matched := d.start, d.matched
	for i := 0; i < len(line) && s != matched; {
		if b := line[i]; b < utf8.RuneSelf && s.ascii[b] != nil {
			s = s.ascii[b]
			i++
			continue
		}
		r, size := utf8.DecodeRune(line[i:])
		s = d.next(s, r)
		i += size
	}
	if s != matched && s.atEnd == nil {
		s.atEnd = d.follow(s, lineEnd)
	}
	return s == matched || s.atEnd == matched
}

func (d *dfa) next(s *state, r rune) *state {
	if r < utf8.RuneSelf {
		s.ascii[r] = d.follow(s, r)
		return s.ascii[r]
	}
	next := s.other[r]
	if next == nil {
		if s.other == nil {
			s.other = map[rune]*state{}
		}
		next = d.follow(s, r)
		s.other[r] = next
	}
	return next
}

// follow takes the threads of s, and a new one from the start, over r.
func (d *dfa) follow(s *state, r rune) *state {
	here := syntax.EmptyOpContext(s.before, r)
	seen := make([]bool, len(d.program.Inst))
	var threads []uint32
	for todo := append(slices.Clone(s.threads), uint32(d.program.Start)); len(todo) > 0; {
		pc := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &d.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return d.matched
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^here == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
	}
	slices.Sort(threads)
	if syntax.IsWordChar(r) {
		return d.intern(slices.Compact(threads), 'a')
	}
	return d.intern(slices.Compact(threads), ' ')
}

func (d *dfa) intern(threads []uint32, before rune) *state {
	key := fmt.Sprint(threads, before)
	if d.states[key] == nil {
		if len(d.states) == maxStates {
			d.reset()
		}
		d.states[key] = &state{threads: threads, before: before}
	}
	return d.states[key]
}
