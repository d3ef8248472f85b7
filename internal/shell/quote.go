package shell

import "strings"

// Quote returns text as one word that any shell takes literally.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
