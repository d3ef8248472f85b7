package inplace

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

func FuzzMayLinger(f *testing.F) {
	f.Add("make && ./serve 2>&1", "wait")
	f.Add(`echo "\u0026" &>log`, "\nsetsid ./serve")
	f.Fuzz(func(t *testing.T, first, second string) {
		// Servers written in Go escape & and >, and others don't.
		escaped := func(command string) string { text, _ := json.Marshal(command); return string(text) }
		for _, command := range []string{first + " & " + second, first + " &", first + "; setsid " + second} {
			if !mayLinger(strconv.Quote(command)) || !mayLinger(escaped(command)) {
				t.Errorf("%q is taken to end with its shell", command)
			}
		}
		if both := first + " " + second; strings.Contains(both, "&") || strings.Contains(both, "u0026") ||
			strings.Contains(both, "setsid") {
			return
		}
		for _, operator := range []string{" && ", " 2>&1 | ", " &>"} {
			if command := first + operator + second; mayLinger(strconv.Quote(command)) || mayLinger(escaped(command)) {
				t.Errorf("%q is taken to linger", command)
			}
		}
	})
}
