package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"dsr/internal/fault"
	"dsr/internal/text"
)

// maxShown is how many faults one error spells out.
const maxShown = 50

// Fault is one problem at one place in a file.
type Fault struct {
	File string
	// Line and Column count from 1. They are 0 for a fault of the whole file.
	Line, Column int
	Message      string
	Snippet      string
	Hint         string
}

// faultKey tells apart faults: one reached through many aliases is still one.
type faultKey struct {
	line, column int
	message      string
}

// ErrorHint implements [fault.Hinter].
func (f *Fault) ErrorHint() string { return text.Plain(f.Hint) }

func (f *Fault) Error() string {
	var b strings.Builder
	b.WriteString(f.File)
	if f.Line > 0 {
		fmt.Fprintf(&b, ":%d:%d", f.Line, f.Column)
	}
	fmt.Fprintf(&b, ": %s", f.Message)
	if f.Snippet != "" {
		fmt.Fprintf(&b, "\n%4d | %s", f.Line, f.Snippet)
	}
	return text.Plain(b.String())
}

// Errorf records a fault at n, or of the whole file if n is nil. It has the hint
// of an error among args, and the caller may set another.
func (f *File) Errorf(n *Node, format string, args ...any) *Fault {
	fault := &Fault{File: f.Name, Message: fmt.Sprintf(format, args...), Hint: hintAmong(args)}
	if n != nil {
		fault.Line, fault.Column = n.Line, n.Column
	}
	if key := (faultKey{fault.Line, fault.Column, fault.Message}); !f.seen[key] {
		if f.seen == nil {
			f.seen = map[faultKey]bool{}
		}
		f.seen[key] = true
		if !f.Crowded() {
			f.faults = append(f.faults, fault)
		}
	}
	return fault
}

func hintAmong(args []any) string {
	for _, arg := range args {
		if err, ok := arg.(error); ok {
			return fault.Hint(err)
		}
	}
	return ""
}

// Crowded reports whether further faults will only be counted, not shown. Callers then skip the
// search for hints, which would make a file with a million faults slow.
func (f *File) Crowded() bool { return len(f.seen) > maxShown }

// Hint is [DidYouMean] until the file is crowded.
func (f *File) Hint(word string, options []string) string {
	if f.Crowded() {
		return ""
	}
	return DidYouMean(word, options)
}

// Err returns the file's faults joined in the order of their lines, or nil.
func (f *File) Err() error {
	shown := slices.Clone(f.faults)
	slices.SortStableFunc(shown, func(a, b *Fault) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	var errs []error
	for _, fault := range shown {
		fault.Snippet = snippet(f.Line(fault.Line), fault.Column)
		if hasOddSpace(f.Line(fault.Line)) {
			fault.Hint = oddSpaceHint
		}
		errs = append(errs, fault)
	}
	if more := len(f.seen) - len(shown); more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more faults", f.Name, more))
	}
	return errors.Join(errs...)
}

// hasOddSpace reports whether a line has, where its spaces matter, one that only looks like a space.
func hasOddSpace(line string) bool {
	line = strings.TrimLeft(line, " -")
	_, value, _ := strings.Cut(line, ":")
	return slices.ContainsFunc([]string{"\u00a0", "\u3000"}, func(space string) bool {
		return strings.HasPrefix(line, space) || strings.HasPrefix(value, space)
	})
}

// beforeSecret matches what tends to come just before a secret on a line.
var beforeSecret = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)((?:key|keyenv|token|secret|password|authorization|cookie` +
		`|\bheaders|\benv|\bargs)["']?\s*[:=]|bearer |--\S*(?:key|token))|(://)\S*[@?]`)
})

// snippet returns the part of a line around a column. Errors end up in CI logs,
// so it stops where a secret may start.
func snippet(line string, column int) string {
	const width, longest = 120, 1 << 16
	if len(line) > longest {
		return "" // a file of one line, as programs write them
	}
	at := beforeSecret().FindStringSubmatchIndex(line)
	if at != nil && max(at[3], at[5]) < len(line) {
		line = line[:max(at[3], at[5])] + "…"
	}
	runes := []rune(strings.TrimRight(line, " \t"))
	start := min(column, len(runes)) - width/2
	if len(runes) > width && start > 0 {
		runes = append([]rune("…"), runes[start:]...)
	}
	if len(runes) > width {
		runes = append(runes[:width], '…')
	}
	return string(runes)
}

// Suggest returns the option that word is most likely a slip for, or "".
func Suggest(word string, options []string) string {
	const longest = 100
	if len(word) > longest {
		return ""
	}
	word = fold(word)
	best, least := "", 1+max(1, len([]rune(word))/3)
	for _, option := range options {
		if len(option) > 2*longest {
			continue
		}
		if d := distance(word, fold(option)); d < least {
			best, least = option, d
		}
	}
	return best
}

// DidYouMean returns the text of a hint from [Suggest], or "".
func DidYouMean(word string, options []string) string {
	if s := Suggest(word, options); s != "" {
		return fmt.Sprintf("did you mean %q?", s)
	}
	return ""
}

// fold drops the differences between maxTurns, max_turns and max-turns.
func fold(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(s), "_", ""), "-", "")
}

// distance counts slips. Swapped letters are one, and so is half of a compound name.
func distance(word, option string) int {
	d := levenshtein.ComputeDistance(word, option)
	letters := func(s string) []byte { return slices.Sorted(slices.Values([]byte(s))) }
	swapped := d == 2 && slices.Equal(letters(word), letters(option))
	part := d > 1 && len(word) >= 5 && (strings.HasPrefix(option, word) || strings.HasSuffix(option, word))
	if swapped || part {
		return 1
	}
	return d
}

// WithoutQuotes drops the lines of a file that an error quotes, as "12 | text":
// the fault may be a key in the wrong place.
func WithoutQuotes(message string) string {
	var out strings.Builder
	for line := range strings.Lines(message) {
		if number, _, ok := strings.Cut(line, " | "); !ok || strings.Trim(number, " 0123456789") != "" {
			out.WriteString(line)
		}
	}
	return out.String()
}
