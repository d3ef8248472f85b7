package report

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"dsr/internal/text"
)

// failureLine matches the lines by which compilers and test runners usually tell of a failure.
var failureLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bFAIL|\bERROR\b|Error\b|\berror(\[\w+\])?:|^\s*(not ok |panic: |[✖✕✗●] )`)
})

// excerpt returns about limit bytes of what a failed command printed, as plain text: its head, its
// tail, and the first lines between them that tell of a failure, each with the line that follows.
func excerpt(output string, limit int) string {
	const longestLine = 300
	output = text.Plain(output)
	if len(output) <= limit {
		return output
	}
	// The ends are whole lines, where the output has any there. A short head keeps the failure in view.
	headEnd := strings.LastIndexByte(output[:limit/16], '\n') + 1
	tailStart := len(output) - limit/2
	tailStart += strings.IndexByte(output[tailStart:len(output)-1], '\n') + 1

	var middle strings.Builder
	leftOut, follows := 0, false
	noteGap := func() {
		if leftOut > 0 {
			fmt.Fprintf(&middle, "[%d bytes left out]\n", leftOut)
		}
		leftOut = 0
	}
	for line := range strings.Lines(output[headEnd:tailStart]) {
		hasRoom := middle.Len() < limit/3
		tells := hasRoom && failureLine().MatchString(line[:min(len(line), longestLine)])
		if tells || follows {
			noteGap()
			middle.WriteString(text.Clip(line, longestLine))
		} else {
			leftOut += len(line)
		}
		follows = tells
	}
	if middle.Len() == 0 {
		return text.Clip(output, limit)
	}
	noteGap()
	return strings.ToValidUTF8(output[:headEnd]+middle.String()+output[tailStart:], "")
}
