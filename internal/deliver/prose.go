package deliver

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"dsr/internal/text"
)

// plainProse returns a reply without its Markdown headings, rules, fences and bold type.
func plainProse(reply string) string {
	var lines []string
	for line := range strings.Lines(text.Plain(reply[:min(len(reply), 2*maxAnswer)])) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		bare := strings.TrimSpace(line)
		if strings.HasPrefix(bare, "---") || strings.HasPrefix(bare, "```") {
			continue
		}
		if strings.HasPrefix(line, "#") {
			line = strings.TrimLeft(line, "# ")
			if len(strings.Fields(line)) <= 2 {
				continue // such as "## Summary"
			}
		}
		lines = append(lines, strings.ReplaceAll(line, "**", ""))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// inert is [text.Inert], and also keeps a line from being a trailer, a comment or the end of a patch's message.
func inert(prose string) string {
	const zeroWidthSpace = "\u200b"
	lines := strings.Split(text.Inert(prose), "\n")
	for i, line := range lines {
		switch {
		case isTrailer(strings.TrimSpace(line)):
			lines[i] = strings.Replace(line, ":", zeroWidthSpace+":", 1)
		case strings.HasPrefix(line, "#") || strings.HasPrefix(line, "---"):
			lines[i] = zeroWidthSpace + line
		}
	}
	return strings.Join(lines, "\n")
}

// isTrailer reports whether a line looks like "Signed-off-by: someone".
func isTrailer(line string) bool {
	key, _, ok := strings.Cut(line, ":")
	notInKey := func(r rune) bool { return r != '-' && !unicode.IsLetter(r) }
	return ok && strings.Index(key, "-") > 0 && !strings.ContainsFunc(key, notInKey)
}

// subjectOf returns the first sentence of a summary that says what was done, and what a body should add to it.
func subjectOf(summary string) (subject, rest string, ok bool) {
	const mostPleasantries = 3
	for range mostPleasantries {
		sentence := firstSentence(summary)
		after := strings.TrimLeft(summary[len(sentence):], ".!:。！ \n")
		subject = asSubject(sentence)
		if !saysSomething(subject) {
			summary = after
			continue
		}
		if short := shorten(subject); short != subject {
			return short, summary, true
		}
		return subject, after, true
	}
	return "", "", false
}

func firstSentence(prose string) string {
	sentence, _, _ := strings.Cut(prose, "\n")
	for _, end := range []string{". ", "! ", "。", "！"} {
		before, _, found := strings.Cut(sentence, end)
		if found && !strings.HasSuffix(before, "e.g") && !strings.HasSuffix(before, "i.e") {
			sentence = before
		}
	}
	return sentence
}

// saysSomething tells a subject from a remark such as "All done" or "The tests pass now".
func saysSomething(subject string) bool {
	const filler = " a all and are as been changes change check checks complete completed did do done everything " +
		"finish finished fix fixed good great has have here here's i i've is it made make now of ok okay pass passed " +
		"passes passing perfect ready requested set successfully summary sure task test tests that the this what " +
		"work works you 完成 已完成 好的 "
	words := strings.FieldsFunc(strings.ToLower(subject), func(r rune) bool { return strings.ContainsRune(" ,，", r) })
	telling := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(filler, " "+word+" ") })
	return telling && (len(words) > 1 || ansi.StringWidth(subject) > utf8.RuneCountInString(subject))
}

// asSubject turns a sentence such as "I added a `retry` flag." into "Add a retry flag".
func asSubject(sentence string) string {
	subject := strings.TrimLeft(strings.ReplaceAll(text.Line(sentence, 1<<10), "`", ""), "-*> ")
	for _, opening := range []string{"Summary: ", "I have ", "I've ", "I’ve ", "I ", "Please ", "please "} {
		subject = strings.TrimPrefix(subject, opening)
	}
	verb, object, _ := strings.Cut(strings.TrimRight(subject, ".!:。！ "), " ")
	verb = imperative(verb)
	// A name such as parseURL or go.mod keeps its spelling.
	if first, size := utf8.DecodeRuneInString(verb); size > 0 && !strings.ContainsFunc(verb, isNotLower) {
		verb = string(unicode.ToUpper(first)) + verb[size:]
	}
	return strings.TrimSpace(verb + " " + object)
}

func isNotLower(r rune) bool { return !unicode.IsLower(r) }

// imperative returns the command form of a verb that is usual in the summary of a change.
func imperative(word string) string {
	const regular = "add adjust allow avoid bump cache change clean convert correct create define delete disable " +
		"document enable ensure expose extend extract fix handle implement improve introduce merge migrate move " +
		"prevent reduce refactor remove rename replace resolve restore return revert support switch update " +
		"upgrade use validate"
	const irregular = "built:build dropped:drop made:make modified:modify rewrote:rewrite simplified:simplify " +
		"wrapped:wrap written:write wrote:write"
	past := strings.ToLower(word)
	for verb := range strings.FieldsSeq(regular) {
		if past == strings.TrimSuffix(verb, "e")+"ed" {
			return verb
		}
	}
	for pair := range strings.FieldsSeq(irregular) {
		if verb, ok := strings.CutPrefix(pair, past+":"); ok {
			return verb
		}
	}
	return word
}

// shorten fits a subject on one line, at the end of a clause if it can, and otherwise of a word.
func shorten(subject string) string {
	const shortest = 15
	if ansi.StringWidth(subject) <= messageWidth {
		return subject
	}
	head := ansi.Truncate(subject, messageWidth-1, "")
	for _, joint := range []string{"; ", " (", ", which ", ", so ", " so that ", " because ", ", and ", "，"} {
		if end := strings.LastIndex(head, joint); end >= shortest {
			return head[:end]
		}
	}
	if end := strings.LastIndexByte(head, ' '); end >= shortest {
		head = head[:end]
	}
	return strings.TrimRight(head, ",; ") + "…"
}

// wrap breaks prose into lines. It leaves indented lines, which may be code, as they are.
func wrap(prose string) string {
	var lines []string
	for line := range strings.SplitSeq(prose, "\n") {
		if strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") {
			lines = append(lines, line)
		} else {
			lines = append(lines, wrapLine(line)...)
		}
	}
	return strings.Join(lines, "\n")
}

func wrapLine(line string) (lines []string) {
	indent := ""
	if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") {
		indent = "  "
	}
	var current string
	for word := range strings.FieldsSeq(line) {
		switch {
		case current == "":
			current = word
		case ansi.StringWidth(current+" "+word) <= messageWidth:
			current += " " + word
		default:
			lines, current = append(lines, current), indent+word
		}
	}
	return append(lines, current)
}
