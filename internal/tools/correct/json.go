package correct

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// JSON returns arguments as a JSON object if that is plainly what they stand for,
// and otherwise as they are. Keys keep their order.
func JSON(arguments string) string {
	if strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	value, _ := parse(arguments)
	text, isText := value.(string)
	switch {
	case !isText:
		text = arguments
	case isPatch(text):
		return encode(object{"input": text})
	}
	var compact bytes.Buffer
	strict := repair(text)
	if !strings.HasPrefix(strict, "{") || json.Compact(&compact, []byte(strict)) != nil {
		return arguments
	}
	return compact.String()
}

// parse returns the value that a text stands for, or nil. It closes nothing that is
// open, since that may have been cut off. A bare patch stands for itself.
func parse(text string) (value any, repaired bool) {
	if value, ok := decode(text); ok {
		return value, false
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return object{}, false
	}
	if isPatch(text) {
		return text, false
	}
	return decode(repair(text))
}

// repair returns the JSON that a text stands for, or "".
func repair(text string) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return "{}"
	}
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSuffix(strings.TrimPrefix(fenced, "json"), "```")
	}
	strict, rest := rewrite(text)
	if strict == "{}" && strings.HasPrefix(strings.TrimSpace(rest), "{") { // a placeholder that came first
		strict, rest = rewrite(rest)
	}
	// Some servers send the arguments twice, or with a bracket too many, or with a tag of the chat template.
	again, _ := rewrite(rest)
	rest = strings.Trim(rest, " \t\r\n}]")
	isTag := strings.HasPrefix(rest, "<") && !strings.Contains(rest, "{")
	if rest != "" && !isTag && again != strict {
		return ""
	}
	return strict
}

func decode(text string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil, false
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, false
	}
	return value, true
}

// rewrite writes the first object or list of a text as JSON, and returns what follows it.
// It takes what JavaScript and Python take: either quote, bare keys, and a last comma.
func rewrite(text string) (strict, rest string) {
	var out strings.Builder
	for depth := 0; ; {
		text = strings.TrimLeft(text, " \t\r\n")
		if text == "" {
			return "", ""
		}
		token, size := text[:1], 1
		switch token {
		case "{", "[":
			depth++
		case "}", "]":
			depth--
		case ",":
			next := strings.TrimLeft(text[1:], " \t\r\n")
			if strings.HasPrefix(next, "}") || strings.HasPrefix(next, "]") {
				token = ""
			}
		case ":":
		case `"`, "'":
			token, size = rewriteString(text)
		default:
			token, size = rewriteWord(text)
		}
		out.WriteString(token)
		text = text[size:]
		if depth <= 0 {
			return out.String(), text
		}
	}
}

func rewriteWord(text string) (token string, size int) {
	size = strings.IndexAny(text, " \t\r\n,:]}")
	if size < 0 {
		size = len(text)
	}
	word := text[:size]
	switch {
	case strings.HasPrefix(strings.TrimLeft(text[size:], " "), ":"):
		return encode(word), size
	case word == "True", word == "False":
		return strings.ToLower(word), size
	case word == "None":
		return "null", size
	}
	return word + " ", size // The space keeps two words from becoming one.
}

// rewriteString escapes raw control characters, and a backslash that escapes nothing.
// A string with such a backslash is likely a regular expression, whose \b is no backspace.
func rewriteString(text string) (token string, size int) {
	var pieces []string
	stray := false
	for size = 1; size < len(text) && text[size] != text[0]; size++ {
		piece := text[size : size+1]
		next := text[size+1 : min(size+2, len(text))]
		switch {
		case piece == `\` && next == "'":
			piece = next
			size++
		case piece == `\` && next != "" && strings.Contains(`"\/bfnrtu`, next):
			piece += next
			size++
		case piece == `\`:
			piece, stray = `\\`, true
		case piece == `"`:
			piece = `\"`
		case piece < " ":
			piece = fmt.Sprintf(`\u%04x`, piece[0])
		}
		pieces = append(pieces, piece)
	}
	if size >= len(text) {
		return `"`, len(text)
	}
	for i, piece := range pieces {
		if stray && (piece == `\b` || piece == `\f`) {
			pieces[i] = `\` + piece
		}
	}
	return `"` + strings.Join(pieces, "") + `"`, size + 1
}
