package secret

import "strings"

const (
	pemHeaderEnd = "PRIVATE KEY-----"
	// minKeyLine is shorter than the full lines of a key, and longer than most names in code.
	minKeyLine = 40
	// maxOtherLines allows for the headers of an encrypted key.
	maxOtherLines = 4
)

// privateKeyLines returns where the lines of each PEM private key are in text. The lines may be numbered,
// indented or quoted, and may end in an escaped newline, as in JSON.
func privateKeyLines(text string) (lines []span) {
	for at := 0; ; {
		i := strings.Index(text[at:], pemHeaderEnd)
		if i < 0 {
			return lines
		}
		at += i + len(pemHeaderEnd)
		if !strings.Contains(text[max(0, at-len("-----BEGIN ENCRYPTED "+pemHeaderEnd)):at], "-----BEGIN ") {
			continue
		}
		inKey := false
		for others := 0; others <= maxOtherLines && at < len(text); {
			end, next := lineEnd(text, at)
			line := strings.TrimSuffix(strings.TrimSuffix(text[at:end], `\r`), " +")
			line = strings.TrimRight(line, " \t\r\"'`,\\")
			if strings.Contains(line, "-----") {
				break
			}
			start := strings.LastIndexFunc(line, func(r rune) bool { return !isBase64(r) }) + 1
			switch size := len(line) - start; {
			case size >= minKeyLine, inKey && size > 0 && strings.Contains(text[next:min(len(text), next+80)], "-----END "):
				lines, inKey = append(lines, span{at + start, at + len(line)}), true
			default:
				others++
			}
			at = next
		}
	}
}

// lineEnd returns where the line that starts at from ends, and where the next one starts.
func lineEnd(text string, from int) (end, next int) {
	for i := from; i < len(text); i++ {
		switch {
		case text[i] == '\n':
			return i, i + 1
		case strings.HasPrefix(text[i:], `\n`):
			return i, i + 2
		}
	}
	return len(text), len(text)
}

func isBase64(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '+' || r == '/' || r == '='
}
