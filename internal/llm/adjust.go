package llm

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"dsr/tiers"
)

// maxAdjustments bounds how often refusals may change one request.
const maxAdjustments = 12

// adjustments is how a route has turned out to differ from the catalogue. They
// come from its refusals and hold for the run. A zero field changes nothing.
type adjustments struct {
	// accepted lists the efforts that the provider says it takes; refused, those
	// that it turned down.
	accepted, refused []tiers.Effort
	window, maxOutput int
	replay            replay
	// maxCompletionTokens says that the limit on output goes under that name.
	maxCompletionTokens bool
	// Each of these leaves an optional part out of requests.
	noStreamOptions, noToolStream, noReasoning, noSummary bool
	// priceRaises counts the times that no upstream was within the cap on prices.
	priceRaises int
	// windowAsked says that the server was asked for its window, and truncates that
	// it named one, past which it silently drops messages.
	windowAsked, truncates bool
}

// adjust changes the request in answer to a refusal, and reports whether it is
// now worth sending again at once.
func (a *attempt) adjust(f *requestError) bool {
	if f.kind != rejected && f.kind != overflow || a.adjustCount >= maxAdjustments {
		return false
	}
	var change string
	switch {
	case f.kind == overflow:
		change = a.lowerOutput(f)
	case f.refusesSignature() && a.call.History.hasSigned():
		a.call.History.dropSigned()
		change = "refused its earlier reasoning, which is now left out"
	default:
		a.route.adjust(func(adj *adjustments) { change = adj.learn(a, f) })
	}
	if change == "" {
		return false
	}
	a.adjustCount++
	a.call.Notify(fmt.Sprintf("%s %s; trying again", a.name, change))
	return true
}

// lowerOutput answers an overflow with a lower limit on output, if that can be enough.
func (a *attempt) lowerOutput(f *requestError) (change string) {
	window, room := measureOverflow(f, a.maxOutput, a.transcript.tokens(bytesPerToken))
	if window >= minUsefulOutput/4 {
		a.route.adjust(func(adj *adjustments) { adj.window = window })
	}
	if room < minUsefulOutput || room >= a.maxOutput && a.maxOutput > 0 {
		return ""
	}
	a.room = room
	return fmt.Sprintf("has room for only %d output tokens", room)
}

func (f *requestError) refusesSignature() bool {
	return !f.says("not supported") && f.says(
		"signature", "different conversation", "prefix_mismatch", "encrypted", "cannot be modified", "provided without")
}

// effort returns the effort to send in place of want, given those that the
// catalogue lists.
func (adj adjustments) effort(want tiers.Effort, listed []tiers.Effort) tiers.Effort {
	if adj.accepted != nil {
		listed = adj.accepted
	} else if listed == nil {
		listed = tiers.Efforts
	}
	have := slices.DeleteFunc(slices.Clone(listed), func(e tiers.Effort) bool { return slices.Contains(adj.refused, e) })
	if slices.Equal(have, []tiers.Effort{tiers.Off}) && want != tiers.Off && len(adj.refused) > 0 {
		return "" // The provider's default is nearer than no thinking at all.
	}
	return want.Nearest(have)
}

// learn changes adj so that the request a, which met f, is not sent the same way
// again. It returns what changed, or "" if the refusal shows nothing to change.
func (adj *adjustments) learn(a *attempt, f *requestError) string {
	switch sent := a.adjusted; {
	case f.says("max price") && a.model.Price != nil && a.model.Price.Output > 0:
		adj.priceRaises = max(adj.priceRaises, sent.priceRaises+1)
		return fmt.Sprintf("has no upstream within %g times its listed price", a.markup())
	case f.says("reasoning_content") && f.says("passed back", "missing") && a.replay() != replayAlways:
		adj.replay = replayAlways
		return "needs reasoning sent back"
	case f.refusesReplay() && a.replay() == replayAsReceived:
		adj.replay = replayNever
		return "takes no reasoning back"
	case f.says("stream_options") && !sent.noStreamOptions:
		adj.noStreamOptions = true
		return "takes no stream_options"
	case f.says("tool_stream") && !sent.noToolStream:
		adj.noToolStream = true
		return "takes no tool_stream"
	case f.says("summary", "summaries", "summarized", "display") && a.wantsSummary():
		adj.noSummary = true
		return "gives no summary of its reasoning"
	case f.says("encrypted content is not supported") && !sent.noReasoning:
		adj.noReasoning = true
		return "does not reason"
	case f.wantsMaxCompletionTokens() && a.maxOutput > 0 && !sent.maxCompletionTokens:
		adj.maxCompletionTokens = true
		return "calls its output limit max_completion_tokens"
	case f.refusesOutputLimit() && a.maxOutput > minUsefulOutput:
		adj.maxOutput = lowerLimit(f.said, a.maxOutput)
		return fmt.Sprintf("takes at most %d output tokens", adj.maxOutput)
	case a.used.Effort != "" && f.refusesEffort(a.used):
		adj.learnEffort(a.used.Effort, f)
		return "refused effort " + string(a.used.Effort)
	}
	return ""
}

func (f *requestError) refusesReplay() bool {
	return f.says("reasoning_content", "reasoning_details", "assistant.reasoning", "'reasoning' is unsupported")
}

func (f *requestError) wantsMaxCompletionTokens() bool {
	return f.says("max_completion_tokens") && f.says("unsupported", "not supported")
}

func (f *requestError) refusesOutputLimit() bool {
	return f.says("max_tokens", "max_output_tokens", "max_completion_tokens", "maxoutputtokens") && f.says(
		"too large", "too big", "range", "between", "less than", "greater than", "at most", "maximum", "exceed",
		" > ", "<=")
}

func (f *requestError) refusesEffort(used tiers.Route) bool {
	// The model's own name must not pass for a complaint about thinking.
	model := strings.ToLower(used.Model)
	if strings.Contains(model, "think") || strings.Contains(model, "reasoning") {
		f = &requestError{said: strings.ReplaceAll(f.said, model, "")}
	}
	if f.says("reasoning_content", "signature", "messages.", "messages[", "input[") {
		return false
	}
	// Gemini names no field, so an effort that few models have gets the blame.
	rare := used.Effort != tiers.Low && used.Effort != tiers.Mid && used.Effort != tiers.High
	return f.says("effort", "think", "reasoning", "output_config", "chat_template_kwargs") ||
		rare && f.says("contains an invalid argument")
}

func (adj *adjustments) learnEffort(sent tiers.Effort, f *requestError) {
	adj.refused = append(slices.Clip(adj.refused), sent)
	listed := listedEfforts(f.said)
	switch {
	case listed != nil:
		adj.accepted = listed
	case f.says("function tools with") && sent != tiers.Off:
		adj.accepted, adj.refused = []tiers.Effort{tiers.Off}, nil
	case f.says("function tools with", "unsupported parameter", "unknown parameter", "unrecognized", "unknown field",
		"unknown name", "extra inputs", "extra_forbidden", "does not support thinking", "does not support parameter",
		"does not support the effort parameter", "adaptive thinking is not supported"):
		adj.refused = tiers.Efforts
	}
}

// listedEfforts returns the efforts that a refusal offers instead, or nil.
func listedEfforts(said string) (efforts []tiers.Effort) {
	for _, lead := range []string{
		"one of", "supported values", "supported levels", "supported types", "valid values", "valid levels",
		"allowed values", "must be", "should be",
	} {
		_, rest, found := strings.Cut(said, lead)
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
