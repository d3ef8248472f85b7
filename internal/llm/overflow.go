package llm

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const number = `(\d+(?:,\d{3})*)`

// The figures that refusals give.
var (
	numberPattern = lazyPattern(`\d+`)
	windowPattern = lazyPattern(`(?:context (?:length|size|window)(?: is| of)?|maximum number of tokens allowed|` +
		`token limit:?|(?:\d|tokens) >|must be <=) \(?` + number + `\b`)
	promptPattern     = lazyPattern(number + " (?:in the messages|in your prompt|input tokens|`inputs` tokens|\\+ \\d+ >)")
	totalPattern      = lazyPattern(`requested (?:about )?(\d+) tokens`)
	perMinutePattern  = lazyPattern(`tokens per min.*?limit:? ` + number)
	requestedPattern  = lazyPattern(`, requested:? ` + number)
	affordablePattern = lazyPattern(`can only afford ` + number)
)

func lazyPattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// figure returns the number that a pattern finds in the provider's words, or 0.
func (f *requestError) figure(pattern func() *regexp.Regexp) int {
	match := pattern().FindStringSubmatch(f.said)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	return n
}

// tokensPerMinute returns the rate limit that a refusal names, and the size of the request.
func (f *requestError) tokensPerMinute() (limit, requested int) {
	return f.figure(perMinutePattern), f.figure(requestedPattern)
}

// affordable returns the output tokens that OpenRouter says the account can pay for.
func (f *requestError) affordable() int { return f.figure(affordablePattern) }

// measureOverflow reads the overflow of a request that allowed maxOutput tokens of
// output and had about input tokens of input. It returns the most tokens that a
// request may have, and the limit on output to try next. Each is 0 if unknown.
func measureOverflow(f *requestError, maxOutput, input int) (window, room int) {
	if affordable := f.affordable(); affordable > 0 {
		return 0, affordable
	}
	// When a refusal does not tell how much must go, halving finds out in a few tries.
	halved := max(maxOutput/2, minUsefulOutput)
	if f.hasCode("weight_exceeds_budget") {
		return 0, halved
	}
	guess := func(window int) int { return max(min(halved, window-input), minUsefulOutput) }
	if limit, requested := f.tokensPerMinute(); requested > limit && limit > 0 {
		return limit, guess(limit)
	}
	window = f.figure(windowPattern)
	prompt := f.figure(promptPattern)
	if prompt == 0 {
		prompt = f.figure(totalPattern) - maxOutput
	}
	if prompt <= 0 {
		return window, 0
	}
	room = max(window-prompt, 0)
	// vLLM stops counting once the request is too long, so its figure is only a lower bound.
	if room > 0 && f.says("at least", "upper bound") {
		return window, guess(window)
	}
	return window, room
}

// lowerLimit returns the limit on output that a refusal names, else half of sent.
func lowerLimit(said string, sent int) int {
	limit := 0
	for _, digits := range numberPattern().FindAllString(said, -1) {
		if n, _ := strconv.Atoi(digits); n >= minUsefulOutput && n < sent {
			limit = max(limit, n)
		}
	}
	if limit == 0 {
		return sent / 2
	}
	return limit
}
