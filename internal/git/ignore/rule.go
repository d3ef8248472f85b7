package ignore

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// rule is one line of an ignore file.
type rule struct {
	Glob
	negated, foldersOnly bool
}

// parseRule returns false for a line that can match nothing.
func parseRule(line string) (r rule, ok bool) {
	line = trimSpaces(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	line, r.negated = strings.CutPrefix(line, "!")
	line, r.foldersOnly = strings.CutSuffix(line, "/")
	pattern, ok := translate(strings.TrimPrefix(line, "/"))
	r.Glob = NewGlob(pattern, strings.Contains(line, "/"))
	return r, ok && pattern != ""
}

// trimSpaces removes the spaces at the end of a line, but not an escaped one.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	return line[:min(len(trimmed)+backslashes%2, len(line))]
}

// translate rewrites one of git's patterns for [NewGlob].
func translate(pattern string) (glob string, ok bool) {
	var out strings.Builder
	for rest := pattern; rest != ""; {
		piece, size := rest[:1], 1
		switch rest[0] {
		case '{', '}':
			piece = `\` + piece
		case '\\':
			if len(rest) == 1 {
				return "", false
			}
			piece, size = strings.Replace(rest[:2], `\/`, "/", 1), 2
		case '[':
			piece, size = translateClass(rest)
			if size == 0 {
				return "", false
			}
		case '*':
			size = len(rest) - len(strings.TrimLeft(rest, "*"))
			startsName := out.Len() == 0 || strings.HasSuffix(out.String(), "/")
			if size > 1 && startsName && size == len(rest) {
				piece = "**/?*" // what is inside a folder, never the folder
			} else if size > 1 && startsName && rest[size] == '/' {
				piece = "**"
			}
		}
		out.WriteString(piece)
		rest = rest[size:]
	}
	return out.String(), !strings.HasSuffix(out.String(), "/")
}

// translateClass rewrites the class that s starts with, as in [!a-z[:digit:]].
// The size that it had is zero if it is malformed.
func translateClass(s string) (class string, size int) {
	rest := s[1:]
	class = "[\x00" // No path holds this, and it keeps the class from being empty.
	if strings.HasPrefix(rest, "!") || strings.HasPrefix(rest, "^") {
		rest, class = rest[1:], "[!/"
	}
	for first := true; first || !strings.HasPrefix(rest, "]"); first = false {
		var ranges []rune
		ranges, rest = nextMember(rest)
		if ranges == nil {
			return "", 0
		}
		for pair := range slices.Chunk(ranges, 2) { // A class never matches a slash.
			class += writeRange(pair[0], min(pair[1], '/'-1)) + writeRange(max(pair[0], '/'+1), pair[1])
		}
	}
	return class + "]", len(s) - len(rest) + len("]")
}

func writeRange(low, high rune) string {
	if low > high {
		return ""
	}
	return fmt.Sprintf(`\%c-\%c`, low, high)
}

// nextMember reads a character, a range or a name such as [:digit:], as pairs of
// a first and a last character.
func nextMember(s string) (ranges []rune, rest string) {
	name, rest, closed := strings.Cut(s, "]")
	if closed && len(name) > 2 && strings.HasPrefix(name, "[:") && strings.HasSuffix(name, ":") {
		named, err := syntax.Parse("["+name+"]]", syntax.POSIX)
		if err != nil {
			return nil, ""
		}
		return named.Rune, rest
	}
	low, rest := nextCharacter(s)
	high := low
	if strings.HasPrefix(rest, "-") && !strings.HasPrefix(rest, "-]") {
		high, rest = nextCharacter(rest[1:])
	}
	if rest == "" {
		return nil, ""
	}
	return []rune{low, max(low, high)}, rest
}

func nextCharacter(s string) (r rune, rest string) {
	s = strings.TrimPrefix(s, `\`)
	r, size := utf8.DecodeRuneInString(s)
	return r, s[size:]
}
