package llm

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// kind says what can be done about a fault.
type kind int

const (
	transient kind = iota // try again
	throttled             // try again, and ask less of the route
	unusable              // the route will serve nobody for now
	rejected              // the route will not serve this request as it is
	overflow              // the conversation must shrink
	filtered              // the provider will not answer this
)

// requestError is why one request gave no reply.
type requestError struct {
	kind   kind
	status int
	text   string
	hint   string
	// evidence is the provider's message and codes, in lower case.
	evidence string
	// wait is how long the provider asked to be left alone.
	wait time.Duration
	// free says that the provider did no work to bill.
	free bool
	// stalledFor is how long the server was silent before it was given up.
	stalledFor time.Duration
}

func (f *requestError) Error() string { return f.text }

func (f *requestError) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(f.evidence, p) })
}

// apiError is the union of the shapes in which servers report an error.
type apiError struct {
	Error    json.RawMessage `json:"error"`
	Message  loose           `json:"message"`
	Detail   loose           `json:"detail"`
	Type     loose           `json:"type"`
	Code     loose           `json:"code"`
	Param    loose           `json:"param"`
	Status   loose           `json:"status"`
	Details  loose           `json:"details"`
	Metadata struct {
		Raw loose `json:"raw"`
	} `json:"metadata"`
}

func parseError(body []byte) (e apiError) {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	if json.Unmarshal(body, &e) != nil || e.Message+e.Detail == "" && !present(e.Error) {
		e.Message = loose(body)
	}
	if present(e.Error) {
		var inner apiError
		if json.Unmarshal(e.Error, &inner) == nil {
			inner.Message = cmp.Or(inner.Message, e.Message, loose(e.Error))
			return inner
		}
		var short loose
		if json.Unmarshal(e.Error, &short) == nil {
			e.Message = loose(strings.TrimSuffix(string(short+": "+e.Message), ": "))
		}
	}
	return e
}

// classify reads an error body. The status is 0 for an error inside a stream.
func classify(status int, body []byte) *requestError {
	e := parseError(body)
	message := strings.TrimSpace(string(cmp.Or(e.Message, e.Detail) + " " + e.Metadata.Raw))
	f := &requestError{text: "error in the stream: " + message, free: true}
	f.evidence = strings.ToLower(fmt.Sprintf("%s\ntype=%s code=%s; param=%s; status=%s %s", message, e.Type, e.Code, e.Param, e.Status, e.Details))
	if status != 0 {
		f.text = fmt.Sprintf("HTTP %d: %s", status, cmp.Or(message, http.StatusText(status)))
	}
	f.status = cmp.Or(status, f.impliedStatus(string(e.Code)))
	f.wait = f.statedWait()
	f.kind = f.judge()
	return f
}

func (f *requestError) impliedStatus(code string) int {
	if status, _ := strconv.Atoi(code); status >= 400 && status < 600 {
		return status
	}
	switch {
	case f.says("rate_limit", "rate limit", "too_many_requests"):
		return http.StatusTooManyRequests
	case f.says("authentication_error", "permission_error", "invalid_api_key"):
		return http.StatusUnauthorized
	case f.says("invalid_request", "invalid_prompt", "not_found"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (f *requestError) judge() kind {
	limited := f.status == http.StatusTooManyRequests
	switch {
	case f.says("insufficient_quota", "insufficient balance", "exceeded_current_quota", "credit balance", "billing_hard_limit", "code=1113;", "code=1308;", "code=1310;"):
		return unusable
	case limited && f.says("quota", "usage limit") && (f.says("perday", "per day", "daily") || f.wait == 0 && !f.says("minute", "rate limit", "rate_limit", "resource_exhausted")):
		return unusable
	case limited:
		return throttled
	case f.says("tool_use_failed", "output_parse_failed"):
		return transient // the model slipped, not the request
	case f.says("max price"):
		return rejected
	case f.status == http.StatusRequestEntityTooLarge || f.overflows():
		return overflow
	case f.status < 500 && f.says("content_filter", "content_policy", "data_inspection_failed", "content exists risk", "was flagged", "code=1301;"):
		return filtered
	case f.says("reasoning effort", "reasoning_effort", "--jinja"):
		return rejected // llama.cpp gives status 500 when a chat template objects
	case f.status >= 500 && f.status != http.StatusNotImplemented, f.status == http.StatusRequestTimeout, f.status == http.StatusConflict, f.status == http.StatusTooEarly:
		return transient
	case f.status != http.StatusBadRequest && f.status != http.StatusUnprocessableEntity, f.keyRefused(), f.modelUnknown():
		return unusable
	}
	return rejected
}

// overflows reports whether the request was too long. There is no common code for that.
func (f *requestError) overflows() bool {
	return !f.says("rate limit", "too many requests") && f.says(
		"context_length_exceeded", "context length", "context window", "context_window", "context size", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "prompt exceeds max length", "request_too_large",
		"input token count", "maximum prompt length", "range of input length", "exceeded model token limit",
		"reduce the length of the messages", "maximum model length",
	)
}

func (f *requestError) keyRefused() bool {
	return f.status == http.StatusUnauthorized || f.status == http.StatusForbidden || f.says("api key not valid", "api_key_invalid", "invalid_api_key")
}

func (f *requestError) modelUnknown() bool {
	return f.status == http.StatusNotFound || f.says("model_not_found", "model not exist", "model not found", "unknown model", "invalid model",
		"not a valid model", "supported api model names") || f.says("model") && f.says("does not exist")
}

// longestWait keeps sums of waits from overflowing.
const longestWait = 365 * 24 * time.Hour

// statedWait finds the delay that Gemini gives in the body, not in a header.
func (f *requestError) statedWait() time.Duration {
	_, rest, _ := strings.Cut(f.evidence, `"retrydelay"`)
	delay, _, _ := strings.Cut(strings.TrimLeft(rest, `: "`), `"`)
	wait, _ := time.ParseDuration(delay)
	return min(max(wait, 0), longestWait)
}

// retryAfter returns the wait that a response's headers ask for, or 0.
func retryAfter(h http.Header) time.Duration {
	seconds, _ := strconv.ParseFloat(h.Get("Retry-After"), 64)
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if ms, _ := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); ms > 0 {
		seconds = ms / 1000
	}
	if seconds > 0 {
		return time.Duration(min(seconds, longestWait.Seconds()) * float64(time.Second))
	}
	return 0
}

// proxyFault returns the *requestError of a proxy that would not open a tunnel, or nil.
func proxyFault(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	f := &requestError{kind: transient, free: true, text: "the proxy answered " + resp.Status, hint: "check HTTPS_PROXY and NO_PROXY"}
	if resp.StatusCode == http.StatusProxyAuthRequired || resp.StatusCode == http.StatusForbidden {
		f.kind = unusable
	}
	return f
}

// transportFault describes a request that got no response.
func transportFault(err error) *requestError {
	if f, ok := errors.AsType[*requestError](err); ok {
		return f
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the URL may hold a secret
	}
	f := &requestError{kind: transient, text: "no response: " + err.Error()}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		f.kind, f.free, f.hint = unusable, true, "for a private certificate authority, name its PEM file in SSL_CERT_FILE"
	case errors.Is(err, http.ErrSchemeMismatch):
		f.kind, f.free, f.hint = unusable, true, "begin the provider's baseURL with http://"
	case strings.HasPrefix(err.Error(), "net/http: invalid header"):
		f.kind, f.free, f.hint = unusable, true, "check the provider's headers"
	case isOp && (op.Op == "dial" || op.Op == "proxyconnect"):
		f.free, f.hint = true, "check that the server is up, and the provider's baseURL"
	}
	return f
}
