package llm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"dsr/tiers"
)

// lessons is what a route's refusals have taught the run. Each zero field
// leaves the catalogue's word standing.
type lessons struct {
	// accepted lists the efforts that the provider says it takes; refused, those
	// that it turned down.
	accepted, refused []tiers.Effort
	window, maxOutput int
	capField          string
	replay            replay
	noStreamOptions   bool
	noReasoning       bool
	// dearer counts the times that no upstream was within the cap on prices.
	dearer int
	// windowAsked says that the server was asked for its window, and truncates that
	// it named one, past which it drops messages without a word.
	windowAsked, truncates bool
}

// effort returns the effort to send in place of want, given those that the
// catalogue lists.
func (l lessons) effort(want tiers.Effort, listed []tiers.Effort) tiers.Effort {
	if l.accepted != nil {
		listed = l.accepted
	} else if listed == nil {
		listed = tiers.Efforts
	}
	have := slices.DeleteFunc(slices.Clone(listed), func(e tiers.Effort) bool { return slices.Contains(l.refused, e) })
	if slices.Equal(have, []tiers.Effort{tiers.Off}) && want != tiers.Off && len(l.refused) > 0 {
		return "" // the provider's default is nearer than no thinking at all
	}
	return want.Nearest(have)
}

// learn amends l so that the request a, which met f, is not sent the same way
// again. It returns what changed, or "" if the refusal teaches nothing.
func (l *lessons) learn(a *attempt, f *requestError) string {
	switch {
	case f.says("max price") && a.model.Price != nil && a.model.Price.Output > 0:
		l.dearer = max(l.dearer, a.lessons.dearer+1)
		return fmt.Sprintf("has no upstream within %g times its listed price", a.markup())
	case f.says("reasoning_content") && f.says("passed back", "missing") && a.replay() != replayAlways:
		l.replay = replayAlways
		return "needs reasoning sent back"
	case f.says("reasoning_content", "reasoning_details", "assistant.reasoning", "'reasoning' is unsupported") && a.replay() == replayAsReceived:
		l.replay = replayNever
		return "takes no reasoning back"
	case f.says("stream_options") && !a.lessons.noStreamOptions:
		l.noStreamOptions = true
		return "takes no stream_options"
	case f.says("encrypted content is not supported") && !a.lessons.noReasoning:
		l.noReasoning = true
		return "does not reason"
	case f.says("max_completion_tokens") && f.says("unsupported", "not supported") && a.maxOutput > 0 && a.lessons.capField == "":
		l.capField = "max_completion_tokens"
		return "calls its output limit max_completion_tokens"
	case f.says("max_tokens", "max_output_tokens", "max_completion_tokens", "maxoutputtokens") && a.maxOutput > minUsefulOutput &&
		f.says("too large", "too big", "range", "between", "less than", "at most", "maximum", "exceed", " > ", "<="):
		l.maxOutput = lowerLimit(f.evidence, a.maxOutput)
		return fmt.Sprintf("takes at most %d output tokens", l.maxOutput)
	case a.used.Effort != "" && refusesEffort(a.used, f):
		l.learnEffort(a.used.Effort, f)
		return "refused effort " + string(a.used.Effort)
	}
	return ""
}

func refusesEffort(used tiers.Route, f *requestError) bool {
	sent, model := used.Effort, strings.ToLower(used.Model)
	if strings.Contains(model, "think") || strings.Contains(model, "reasoning") {
		f = &requestError{evidence: strings.ReplaceAll(f.evidence, model, "")}
	}
	if f.says("reasoning_content", "signature", "messages.", "messages[", "input[") {
		return false
	}
	// Gemini names no field, so an effort that few models have gets the blame.
	rare := sent != tiers.Low && sent != tiers.Mid && sent != tiers.High
	return f.says("effort", "think", "reasoning", "output_config", "chat_template_kwargs") || rare && f.says("contains an invalid argument")
}

func (l *lessons) learnEffort(sent tiers.Effort, f *requestError) {
	l.refused = append(slices.Clip(l.refused), sent)
	if listed := listedEfforts(f.evidence); listed != nil {
		l.accepted = listed
	} else if f.says("unsupported parameter", "unknown parameter", "unrecognized", "unknown field", "unknown name", "extra inputs", "extra_forbidden",
		"does not support thinking", "does not support parameter", "does not support the effort parameter", "adaptive thinking is not supported", "function tools with") {
		l.refused = tiers.Efforts
		if f.says("function tools with") && sent != tiers.Off {
			l.accepted, l.refused = []tiers.Effort{tiers.Off}, nil
		}
	}
}

// listedEfforts returns the efforts that a refusal offers instead, or nil.
func listedEfforts(evidence string) (efforts []tiers.Effort) {
	for _, lead := range []string{"one of", "supported values", "supported levels", "supported types", "valid values", "valid levels", "allowed values", "must be", "should be"} {
		_, rest, found := strings.Cut(evidence, lead)
		if !found {
			continue
		}
		rest, _, _ = strings.Cut(rest, "\ntype=")
		for word := range strings.FieldsFuncSeq(rest, func(r rune) bool { return !unicode.IsLetter(r) }) {
			if e, err := tiers.ParseEffort(word); err == nil {
				efforts = append(efforts, e)
			}
		}
		return efforts
	}
	return nil
}

var (
	numberPattern = lazyPattern(`\d+`)
	windowPattern = lazyPattern(`(?:context (?:length|size|window)(?: is| of)?|maximum number of tokens allowed|token limit:?|(?:\d|tokens) >) \(?(\d+(?:,\d{3})*)\b`)
	promptPattern = lazyPattern(`(\d+(?:,\d{3})*) (?:in the messages|in your prompt|input tokens|\+ \d+ >)`)
	totalPattern  = lazyPattern(`requested (?:about )?(\d+) tokens`)
)

func lazyPattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func captured(pattern *regexp.Regexp, s string) (n int) {
	if match := pattern.FindStringSubmatch(s); match != nil {
		n, _ = strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	}
	return n
}

// lowerLimit returns the limit on output that a refusal names, else half of sent.
func lowerLimit(evidence string, sent int) int {
	limit := 0
	for _, digits := range numberPattern().FindAllString(evidence, -1) {
		if n, _ := strconv.Atoi(digits); n >= minUsefulOutput && n < sent {
			limit = max(limit, n)
		}
	}
	if limit == 0 {
		return sent / 2
	}
	return limit
}

// measureOverflow returns the context window that an overflow names, and the
// room that the prompt left in it for output. Each is 0 if unknown.
func measureOverflow(f *requestError, maxOutput int) (window, room int) {
	window = captured(windowPattern(), f.evidence)
	prompt := captured(promptPattern(), f.evidence)
	if prompt == 0 {
		prompt = captured(totalPattern(), f.evidence) - maxOutput
	}
	if prompt <= 0 {
		return window, 0
	}
	return window, max(window-prompt, 0)
}
