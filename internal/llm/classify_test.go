package llm

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

func coded(code, message string) string {
	return fmt.Sprintf(`{"error":{"code":%q,"message":%q}}`, code, message)
}

func ofType(errorType, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, errorType, message)
}

func geminiQuota(message, id string) string {
	return fmt.Sprintf(`[{"error":{"code":429,"message":%q,"status":"RESOURCE_EXHAUSTED",`+
		`"details":[{"quotaId":%q},{"retryDelay": "37s"}]}}]`, message, id)
}

func brokered(status int, metadata string) string {
	return fmt.Sprintf(`{"error":{"code":%d,"message":"No","metadata":%s}}`, status, metadata)
}

// A status of 0 is an error inside a stream.
func TestEveryDocumentedErrorHasAClass(t *testing.T) {
	type refusal struct {
		status int
		body   string
		want   kind
	}
	for provider, refusals := range map[string][]refusal{
		"OpenAI and Azure": {
			{403, coded("misalignment_policy_violation", "Stopped"), filtered},
			{0, coded("misalignment_policy_violation", "Stopped"), filtered},
			{0, `{"type":"error","code":"bio_policy","message":"Stopped"}`, filtered},
			{400, coded("cyber_policy", "Stopped"), filtered},
			{0, coded("invalid_prompt", "We've limited access to this content for safety reasons."), filtered},
			{400, coded("invalid_prompt", "Your prompt was flagged."), filtered},
			{400, coded("content_filter", "Filtered"), filtered},
			{0, coded("content_filter", "Filtered"), filtered},
			{0, coded("data_residency_mismatch", "No"), rejected},
			{0, coded("server_error", "No"), transient},
			{503, coded("server_is_overloaded", "No"), transient},
			{429, coded("slow_down", "No"), throttled},
			{0, coded("slow_down", "No"), throttled},
			{0, coded("rate_limit_exceeded", "No"), throttled},
			{429, coded("", "Reached on tokens per min (TPM): Limit 30000, Used 25000, Requested 9000."), throttled},
			{429, coded("", "Too large on tokens per min (TPM): Limit 30000, Requested 45000."), overflow},
			{429, coded("", "Too many tokens for this context window per minute"), throttled},
			{429, coded("insufficient_quota", "No"), unusable},
			{429, coded("credit_balance_exhausted", "No"), unusable},
			{429, coded("organization_usage_limit_exceeded", "No"), unusable},
			{429, coded("project_spend_limit_exceeded", "No"), unusable},
			{403, coded("unsupported_country_region_territory", "No"), unusable},
			{0, coded("context_length_exceeded", "No"), overflow},
			{400, coded("string_above_max_length", "No"), overflow},
		},
		"Anthropic": {
			{529, ofType("overloaded_error", "Overloaded"), transient},
			{0, ofType("overloaded_error", "Overloaded"), transient},
			{0, ofType("api_error", "No"), transient},
			{504, ofType("timeout_error", "No"), transient},
			{409, ofType("conflict_error", "No"), transient},
			{429, ofType("rate_limit_error", "No"), throttled},
			{429, `{"error":{"message":"No","details":{"error_code":"enforced_spend_limit_reached"}}}`, unusable},
			{400, ofType("invalid_request_error", "You have reached your specified API usage limits."), unusable},
			{400, ofType("invalid_request_error", "Your credit balance is too low"), unusable},
			{0, ofType("billing_error", "No"), unusable},
			{0, ofType("permission_error", "No"), unusable},
			{404, ofType("not_found_error", "No"), unusable},
			{413, ofType("request_too_large", "No"), overflow},
			{0, ofType("invalid_request_error", "Output blocked by content filtering policy"), filtered},
		},
		"Gemini": {
			{429, geminiQuota("You exceeded your current quota.", "RequestsPerMinute"), throttled},
			{429, geminiQuota("You exceeded your current quota.", "RequestsPerDay"), unusable},
			{429, geminiQuota("Quota exceeded, limit: 0, model: m", "RequestsPerMinute"), unusable},
			{400, `[{"error":{"code":400,"message":"API key not valid."}}]`, unusable},
			{499, `[{"error":{"code":499,"message":"Cancelled"}}]`, transient},
		},
		"OpenRouter": {
			{402, brokered(402, `{"reason":"in_flight_budget_exhausted"}`), throttled},
			{402, brokered(402, `{"reason":"weight_exceeds_budget"}`), overflow},
			{402, brokered(402, `{"limit_source":"openrouter_credits"}`), unusable},
			{402, coded("", "You requested up to 64000 tokens, but can only afford 9000."), overflow},
			{402, coded("", "You requested up to 64000 tokens, but can only afford 12."), unusable},
			{403, brokered(403, `{"limit_source":"openrouter_key_limit"}`), unusable},
			{403, coded("", `M requires moderation. Your input was flagged for "x".`), filtered},
			{0, brokered(502, `{"error_type":"content_policy_violation"}`), filtered},
			{0, brokered(502, `{"raw":"{\"error\":{\"code\":\"misalignment_policy_violation\"}}"}`), filtered},
			{400, brokered(400, `{"error_type":"context_length_exceeded"}`), overflow},
			{0, brokered(502, `{}`), transient},
		},
		"Z.ai": {
			{429, coded("1302", "No"), throttled},
			{0, coded("1305", "No"), throttled},
			{429, coded("1113", "No"), unusable},
			{429, coded("1308", "No"), unusable},
			{429, coded("1309", "No"), unusable},
			{429, coded("1311", "No"), unusable},
			{429, coded("1321", "No"), unusable},
			{400, coded("1261", "No"), overflow},
			{400, coded("1301", "No"), filtered},
			{500, coded("1234", "No"), transient},
		},
		"Qwen": {
			{429, coded("insufficient_quota", "Allocated quota exceeded: /error-code#token-limit"), throttled},
			{429, coded("insufficient_quota", "Free allocated quota exceeded: /error-code#token-limit"), unusable},
			{400, coded("Arrearage", "No"), unusable},
			{429, coded("CommodityNotPurchased", "No"), unusable},
			{429, coded("PrepaidBillOverdue", "No"), unusable},
			{429, coded("PostpaidBillOverdue", "No"), unusable},
			{0, coded("limit_burst_rate", "No"), throttled},
			{400, coded("data_inspection_failed", "No"), filtered},
			{400, coded("", "Range of input length should be [1, 129024]"), overflow},
		},
		"DeepSeek and Kimi": {
			{402, coded("", "Insufficient Balance"), unusable},
			{400, coded("", "Content Exists Risk"), filtered},
			{429, ofType("engine_overloaded_error", "No"), throttled},
			{429, ofType("exceeded_current_quota_error", "No"), unusable},
			{429, ofType("rate_limit_reached_error", "request reached organization TPD rate limit"), unusable},
			{429, ofType("rate_limit_reached_error", "request reached organization TPM rate limit"), throttled},
			{400, ofType("content_filter", "No"), filtered},
		},
		"others": {
			{400, coded("blocked_api_access", "No"), unusable},
			{498, coded("capacity_exceeded", "No"), throttled},
			{413, coded("rate_limit_exceeded", "On tokens per minute (TPM): Limit 6000, Requested 9000, please"), overflow},
			{422, ofType("budget_exceeded", "No"), unusable},
			{422, `{"error":"` + "`inputs` tokens + `max_new_tokens` must be <= 4096" + `"}`, overflow},
			{413, `<html>Too large</html>`, overflow},
			{422, `{"detail":[{"msg":"odd"}]}`, rejected},
			{408, ``, transient},
		},
	} {
		for _, r := range refusals {
			if got := classify(r.status, nil, []byte(r.body)).kind; got != r.want {
				t.Errorf("%s, %d %s: kind %d; want %d", provider, r.status, r.body, got, r.want)
			}
		}
	}
}

func TestARefusalThatNamesAWaitIsNotFinal(t *testing.T) {
	header := http.Header{"Retry-After": {"20"}}
	for status, want := range map[int]kind{401: unusable, 402: throttled, 403: throttled, 404: unusable} {
		if got := classify(status, header, nil); got.kind != want {
			t.Errorf("%d: kind %d; want %d", status, got.kind, want)
		}
	}
	if f := classify(429, nil, []byte(geminiQuota("", ""))); f.wait != 37*time.Second {
		t.Errorf("wait %v; want the body's", f.wait)
	}
}
