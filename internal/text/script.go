package text

import (
	"slices"
	"strings"
)

// Script is [Line] for a shell script. It keeps the commands apart, with semicolons.
func Script(script string, width int) string {
	leadsOn := []string{"do", "then", "else", "in", "{", "(", "|", "||", "&&", "&"}
	var joined strings.Builder
	var separator string
	for line := range strings.Lines(script) {
		code, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
		words := strings.Fields(code)
		if len(words) == 0 {
			continue
		}
		joined.WriteString(separator + code)
		separator = "; "
		if continued || strings.HasSuffix(code, ";") || slices.Contains(leadsOn, words[len(words)-1]) {
			separator = " "
		}
	}
	return Line(joined.String(), width)
}
