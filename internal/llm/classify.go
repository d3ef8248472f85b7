package llm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Statuses that net/http has no name for.
const (
	statusOverCapacity = 498 // Groq
	statusCancelled    = 499 // Gemini
)

// apiError is the union of the shapes in which servers report an error.
type apiError struct {
	Error   json.RawMessage `json:"error"`
	Message anyString       `json:"message"`
	Detail  anyString       `json:"detail"`
	Type    anyString       `json:"type"`
	Code    anyString       `json:"code"`
	Param   anyString       `json:"param"`
	Status  anyString       `json:"status"`
	// Details is a list on Gemini, and an object on Anthropic.
	Details  anyString `json:"details"`
	Metadata struct {
		Raw    anyString `json:"raw"`
		Type   anyString `json:"error_type"`
		Reason anyString `json:"reason"`
	} `json:"metadata"`
}

func parseError(body []byte) apiError {
	var list []json.RawMessage
	if json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0]
	}
	var e apiError
	if json.Unmarshal(body, &e) != nil || e.Message+e.Detail == "" && !present(e.Error) {
		e.Message = anyString(body)
	}
	if !present(e.Error) {
		return e
	}
	var inner apiError
	if json.Unmarshal(e.Error, &inner) == nil {
		inner.Message = cmp.Or(inner.Message, e.Message, anyString(e.Error))
		return inner
	}
	var short anyString
	if json.Unmarshal(e.Error, &short) == nil {
		e.Message = anyString(strings.TrimSuffix(string(short+": "+e.Message), ": "))
	}
	return e
}

func (e apiError) codes() []string {
	codes := []string{string(e.Code), string(e.Type), string(e.Metadata.Type), string(e.Metadata.Reason)}
	codes = append(codes, gjson.Get(string(e.Details), "error_code").Str)
	// A broker passes on its upstream's error as text.
	codes = append(codes, gjson.Get(string(e.Metadata.Raw), "error.code").Str)
	for i, code := range codes {
		codes[i] = strings.ToLower(code)
	}
	return codes
}

// classify reads an error. One inside a stream has status 0 and no header.
func classify(status int, header http.Header, body []byte) *requestError {
	e := parseError(body)
	message := strings.TrimSpace(string(cmp.Or(e.Message, e.Detail) + " " + e.Metadata.Raw))
	f := &requestError{text: "error in the stream: " + message, codes: e.codes(), free: true}
	if status != 0 {
		f.text = fmt.Sprintf("HTTP %d: %s", status, cmp.Or(message, http.StatusText(status)))
	}
	f.said = strings.ToLower(fmt.Sprintf("%s\ntype=%s code=%s; param=%s; status=%s %s",
		message, e.Type, e.Code, e.Param, e.Status, e.Details))
	f.status = cmp.Or(status, f.impliedStatus(string(e.Code)))
	f.wait = cmp.Or(retryAfter(header), retryDelay(e.Details))
	f.kind = f.classOf()
	return f
}

// streamError reads an error that came under a successful status.
func streamError(body []byte) *requestError { return classify(0, nil, body) }

func (f *requestError) impliedStatus(code string) int {
	if status, _ := strconv.Atoi(code); status >= 400 && status < 600 {
		return status
	}
	switch {
	case f.says("rate_limit", "rate limit", "too_many_requests"), f.hasCode("slow_down", "1302", "1305"),
		f.hasCode("limit_requests", "limit_burst_rate"): // Qwen
		return http.StatusTooManyRequests
	case f.says("authentication_error", "permission_error", "invalid_api_key"):
		return http.StatusUnauthorized
	case f.says("invalid_request", "invalid_prompt", "not_found"), f.hasCode("data_residency_mismatch"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// classOf decides by the most specific thing that the provider said; the status comes last.
func (f *requestError) classOf() kind {
	switch {
	case f.safetyStop():
		return filtered
	case f.tooLargeForAccount():
		return overflow
	case f.temporaryLimit():
		return throttled
	case f.outOfCredit():
		return unusable
	case f.status == http.StatusTooManyRequests:
		return throttled
	case f.hasCode("tool_use_failed", "output_parse_failed"):
		return badReply
	case f.says("max price"):
		return rejected
	case f.status == http.StatusRequestEntityTooLarge || f.pastContextWindow():
		return overflow
	case f.says("reasoning effort", "reasoning_effort", "--jinja"):
		return rejected // llama.cpp gives status 500 when a chat template objects.
	}
	switch f.status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusFailedDependency, statusCancelled:
		return transient
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		if f.keyRefused() || f.modelUnknown() {
			return unusable
		}
		return rejected
	}
	if f.status >= 500 && f.status != http.StatusNotImplemented {
		return transient
	}
	return unusable
}

// safetyStop reports whether the provider refused the content, under any status.
// Sending that again, or to a fallback, would be working round its decision.
func (f *requestError) safetyStop() bool {
	return f.hasCode(
		"misalignment_policy_violation", "bio_policy", "cyber_policy", "image_content_policy_violation", // OpenAI
		"content_filter", "content_policy_violation", "refusal", // Azure, Kimi, OpenRouter
		"data_inspection_failed", "datainspectionfailed", // Qwen
		"1301", // Z.ai
	) || f.status < 500 && f.status != http.StatusTooManyRequests && f.says(
		"content_filter", "content_policy", "content filtering policy", "content exists risk", "was flagged",
		"for safety reasons",
	)
}

// tooLargeForAccount reports whether this one request is past a limit on the
// account. Waiting won't help, but a smaller request would pass.
func (f *requestError) tooLargeForAccount() bool {
	limit, requested := f.tokensPerMinute()
	return requested > limit && limit > 0 || f.hasCode("weight_exceeds_budget") || f.affordable() >= minUsefulOutput
}

// temporaryLimit reports whether a refusal that looks final lifts by itself.
func (f *requestError) temporaryLimit() bool {
	askedToWait := f.wait > 0 && (f.status == http.StatusPaymentRequired || f.status == http.StatusForbidden)
	// Qwen calls its limit on tokens for a minute a quota, and only its link tells the two apart.
	qwen := f.says("error-code#token-limit", "throttling.allocationquota") && !f.says("free allocated")
	return askedToWait || qwen || f.status == statusOverCapacity || f.hasCode("in_flight_budget_exhausted")
}

// outOfCredit reports whether the account has used up its money, its plan or its day's quota.
func (f *requestError) outOfCredit() bool {
	known := f.hasCode(
		"insufficient_quota", "credit_balance_exhausted", "organization_usage_limit_exceeded", // OpenAI
		"billing_error", "enforced_spend_limit_reached", // Anthropic
		"exceeded_current_quota_error",                                                    // Kimi
		"arrearage", "commoditynotpurchased", "prepaidbilloverdue", "postpaidbilloverdue", // Qwen
		"blocked_api_access",                                           // Groq
		"budget_exceeded",                                              // LiteLLM
		"1113", "1308", "1309", "1310", "1311", "1313", "1314", "1315", // Z.ai
		"1316", "1317", "1318", "1319", "1320", "1321",
	)
	if known || f.says("insufficient_quota", "insufficient balance", "credit balance", "billing_hard_limit",
		"_spend_limit_exceeded", "api usage limits", "tpd rate limit") {
		return true
	}
	if f.status != http.StatusTooManyRequests || !f.says("quota", "usage limit") {
		return false
	}
	// Gemini calls every limit a quota. That of a model outside the account's tier is 0.
	shortTerm := f.wait > 0 || f.says("minute", "rate limit", "rate_limit", "resource_exhausted")
	return !shortTerm || f.says("perday", "per day", "daily", "limit: 0,")
}

// pastContextWindow reports whether the request was too long. There is no common code for that.
func (f *requestError) pastContextWindow() bool {
	if f.says("rate limit", "too many requests") {
		return false
	}
	return f.hasCode("context_length_exceeded", "string_too_long", "string_above_max_length", "1261") || f.says(
		"context_length_exceeded", "context length", "context window", "context_window", "context size", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "prompt exceeds max length", "request_too_large",
		"input token count", "maximum prompt length", "range of input length", "exceeded model token limit",
		"reduce the length of the messages", "maximum model length", "`inputs` tokens + `max_new_tokens`",
	)
}

func (f *requestError) keyRefused() bool {
	return f.status == http.StatusUnauthorized || f.status == http.StatusForbidden ||
		f.says("api key not valid", "api_key_invalid", "invalid_api_key")
}

func (f *requestError) modelUnknown() bool {
	return f.status == http.StatusNotFound || f.says("model") && f.says("does not exist") || f.says(
		"model_not_found", "model not exist", "model not found", "unknown model", "invalid model", "not a valid model",
		"supported api model names",
	)
}

// longestWait keeps sums of waits from overflowing.
const longestWait = 365 * 24 * time.Hour

// retryDelay returns the wait that Gemini gives among an error's details, or 0.
func retryDelay(details anyString) time.Duration {
	wait, _ := time.ParseDuration(gjson.Get(string(details), "#.retryDelay|0").Str)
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
