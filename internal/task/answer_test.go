package task

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzUnfence(f *testing.F) {
	f.Add("Here it is:\n", "json", "{\"code\": \"```go\"}\n", "\nDone.")
	f.Add("", "yaml\r", "- prompt: |\n    ```\n    x\n    ```\n", "")
	f.Fuzz(func(t *testing.T, before, language, body, after string) {
		if got := unfence(body); !strings.Contains(body, got) || json.Valid([]byte(body)) && got != body {
			t.Errorf("%q gives %q", body, got)
		}
		if strings.Contains(before+after, "`") || strings.Contains(language, "\n") {
			return
		}
		answer := strings.TrimPrefix(before+"\n```"+language+"\n"+body+"\n```"+after, "\n")
		if got := unfence(answer); got != body+"\n" {
			t.Errorf("%q gives %q", answer, got)
		}
	})
}
