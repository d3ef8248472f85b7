package llm

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"dsr/tiers"
)

func FuzzRetryAfter(f *testing.F) {
	f.Add("30", "")
	f.Add("2", "1500")
	f.Add("1e99", "soon")
	f.Add("-1", "NaN")
	f.Add("30", "0")
	f.Add("Fri, 31 Dec 9999 23:59:59 GMT", "")
	f.Fuzz(func(t *testing.T, seconds, ms string) {
		got := retryAfter(http.Header{"Retry-After": {seconds}, "Retry-After-Ms": {ms}})
		if got < 0 || got > longestWait {
			t.Fatalf("waits %v", got)
		}
		if n, err := strconv.ParseUint(ms, 10, 32); err == nil && n > 0 {
			if want := time.Duration(n) * time.Millisecond; got.Round(time.Millisecond) != want {
				t.Errorf("waits %v, want %v", got, want)
			}
		} else if n, err := strconv.ParseUint(seconds, 10, 24); err == nil && !strings.ContainsAny(ms, "123456789iI") &&
			got != time.Duration(n)*time.Second {
			t.Errorf("waits %v, want %d seconds", got, n)
		}
	})
}

func FuzzClassify(f *testing.F) {
	f.Add(uint8(29), `{"error":{"message":"out of quota","code":"insufficient_quota"}}`)
	f.Add(uint8(29), `[{"error":{"code":429,"message":"slow down","details":[{"retryDelay":"37s"}]}}]`)
	f.Add(uint8(29), `{"error":{"details":[{"retryDelay":"2562047h"}]}}`)
	f.Add(uint8(0), `{"detail":[{"msg":"prompt is too long"}],"error":"Bad Request"}`)
	f.Add(uint8(102), "<html>Bad Gateway</html>")
	f.Add(uint8(1), "")
	f.Fuzz(func(t *testing.T, past400 uint8, body string) {
		status := 400 + int(past400)%200
		got, inStream := classify(status, nil, []byte(body)), streamError([]byte(body))
		switch {
		case got.status != status || !strings.HasPrefix(got.text, fmt.Sprint("HTTP ", status)) || inStream.status < 400 ||
			inStream.status > 599:
			t.Errorf("%q has status %d, and %d in a stream", got.text, got.status, inStream.status)
		case got.wait < 0 || got.wait > longestWait:
			t.Errorf("waits %v", got.wait)
		case status == http.StatusTooManyRequests && (got.kind == transient || got.kind == rejected):
			t.Errorf("status %d is of kind %d", status, got.kind)
		}
		// As a message, the text reaches the user whichever envelope it comes in.
		message := strings.TrimSpace(string([]rune(body)))
		for _, envelope := range []string{`{"error":{"message":%s}}`, `[{"error":{"message":%s}}]`, `{"error":%s}`,
			`{"message":%s}`, `{"detail":%s}`} {
			if got := classify(status, nil, fmt.Appendf(nil, envelope, marshal(message))); !strings.Contains(got.text,
				strings.TrimSuffix(message, ":")) {
				t.Errorf("%s gives %q, want %q", envelope, got.text, message)
			}
		}
	})
}

func FuzzListedEfforts(f *testing.F) {
	f.Add("'max' is not supported with this model.", uint8(0b0010101))
	f.Add("must be none or low\ntype=high", uint8(0))
	f.Add("effort must be a level that the model has; max is not.", uint8(0b0000110))
	f.Fuzz(func(t *testing.T, text string, set uint8) {
		for _, e := range listedEfforts(text) {
			if !slices.Contains(tiers.Efforts, e) || e != tiers.Off && !strings.Contains(strings.ToLower(text), string(e)) {
				t.Errorf("offers %q", e)
			}
		}
		var want []tiers.Effort
		for i, e := range tiers.Efforts {
			if set>>i&1 == 1 {
				want = append(want, e)
			}
		}
		// Neither the effort that was refused nor a word among the codes is on offer.
		said := fmt.Sprintf("%s expected one of %q\ntype=%[1]s", text, want)
		if got := listedEfforts(said); !strings.Contains(text, "one of") && !slices.Equal(got, want) {
			t.Errorf("%q offers %q", said, got)
		}
	})
}

func FuzzLowerLimit(f *testing.F) {
	f.Add("the valid range of max_tokens is [1, 8192]", uint16(8000))
	f.Add("max_tokens: 99999999999999999999 > 1024", uint16(0))
	f.Fuzz(func(t *testing.T, said string, more uint16) {
		sent := minUsefulOutput + 1 + int(more)
		// It always falls, or the same request would be refused for ever.
		if got := lowerLimit(said, sent); got <= 0 || got >= sent ||
			got != sent/2 && !strings.Contains(said, strconv.Itoa(got)) {
			t.Errorf("%d follows %d", got, sent)
		}
		if got := lowerLimit(fmt.Sprintf("%s %d > %d", said, sent, sent-1), sent); got != sent-1 {
			t.Errorf("got %d, want the %d that was named", got, sent-1)
		}
	})
}

func FuzzMeasureOverflow(f *testing.F) {
	f.Add("context window of 131,072 tokens; 140,000 input tokens", uint32(131072), uint32(100000), uint16(64000))
	f.Add("context size 99999999999999999999, requested about 5 tokens", uint32(4096), uint32(5000), uint16(0))
	f.Fuzz(func(t *testing.T, said string, size, prompt uint32, output uint16) {
		if window, room := measureOverflow(&requestError{said: said}, int(output), 0); room < 0 || window < 0 {
			t.Errorf("room for %d in a window of %d", room, window)
		}
		used := int(prompt) + 1
		for _, form := range []string{
			"maximum context length is %[1]d tokens. however, you requested %[4]d tokens (%[2]d in the messages, %[3]d " +
				"in the completion)",
			"maximum context length is %[1]d tokens. however, you requested about %[4]d tokens",
			"input length and `max_tokens` exceed context limit: %[2]d + %[3]d > %[1]d",
		} {
			said := fmt.Sprintf(form, size, used, output, used+int(output))
			if window, room := measureOverflow(&requestError{said: said}, int(output), 0); window != int(size) ||
				room != max(window-used, 0) {
				t.Errorf("%q gives a window of %d with room for %d", said, window, room)
			}
		}
	})
}
