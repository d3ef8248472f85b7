package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"dsr/internal/clock"
	"dsr/internal/fault"
	"dsr/internal/text"
)

const (
	requestTimeout = 2 * time.Minute
	maxTries       = 4
	maxWait        = 5 * time.Minute // for a rate limit to end
	maxResponse    = 64 << 20
	maxPages       = 1000
	maxLog         = 256 << 10
)

// client sends the requests of one repository. Its paths start at the repository's address in the API.
type client struct {
	site   Site
	token  string
	notify func(string)
	http   *http.Client
	wrote  time.Time
}

func newClient(site Site, token string, notify func(string)) *client {
	web := &http.Client{Timeout: requestTimeout, CheckRedirect: checkRedirect}
	return &client{site: site, token: token, notify: notify, http: web}
}

// checkRedirect keeps the token from other hosts, such as the store that serves logs. It also keeps a write to
// a repository that has moved from turning into a read, which would seem to succeed.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.Method != first.Method || len(via) >= 10 {
		return http.ErrUseLastResponse
	}
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// StatusError is a forge's refusal of a request.
type StatusError struct {
	Status  int
	Request string
	Message string

	hint string
	// limited says that the refusal is for a rate limit, whatever its status.
	limited bool
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s: %d %s", e.Request, e.Status, cmp.Or(e.Message, http.StatusText(e.Status)))
}

// ErrorHint implements [fault.Hinter].
func (e *StatusError) ErrorHint() string { return e.hint }

// HasStatus reports whether err is a refusal with one of the statuses. A rate limit, which may borrow one, is not.
func HasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && !refusal.limited && slices.Contains(statuses, refusal.Status)
}

// call sends body as JSON unless it is nil, and decodes the answer into result unless that is.
func (c *client) call(ctx context.Context, method, path string, body, result any) error {
	_, err := c.send(ctx, method, path, body, func(r io.Reader) error {
		if result == nil {
			return nil
		}
		return decode(r, result)
	})
	return err
}

func decode(r io.Reader, result any) error {
	return json.NewDecoder(io.LimitReader(r, maxResponse)).Decode(result)
}

// send outwaits a rate limit. It tries a read again after any passing fault, but not a write, which may have been done.
func (c *client) send(
	ctx context.Context, method, path string, body any, read func(io.Reader) error,
) (http.Header, error) {
	// GitHub's own service asks for a second between writes, and may ban an integration that keeps meeting its limits.
	if method != http.MethodGet && isHostedGitHub(hostOf(c.site.URL)) {
		if err := clock.Sleep(ctx, time.Second-time.Since(c.wrote)); err != nil {
			return nil, err
		}
		defer func() { c.wrote = time.Now() }()
	}
	for try := 1; ; try++ {
		header, err := c.sendOnce(ctx, method, path, body, read)
		if err == nil || ctx.Err() != nil {
			return header, cmp.Or(context.Cause(ctx), err)
		}
		refusal, refused := errors.AsType[*StatusError](err)
		wait := time.Second << (try - 1)
		switch {
		case refused && isRateLimit(refusal, header):
			wait = rateLimitWait(header, try)
			refusal.limited = true
			refusal.hint = fmt.Sprintf("the forge's rate limit was reached; run this again in %v", wait)
		case method != http.MethodGet, refused && refusal.Status < http.StatusInternalServerError:
			return nil, err
		}
		if try == maxTries || wait > maxWait {
			return nil, err
		}
		c.notify(fmt.Sprintf("%v; trying again in %v", err, wait))
		if err := clock.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (c *client) sendOnce(
	ctx context.Context, method, path string, body any, read func(io.Reader) error,
) (http.Header, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.site.repoURL()+path, &payload)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("User-Agent", "dsr")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for _, header := range c.site.dialect().headers {
		request.Header.Set(header[0], header[1])
	}
	name := method + " " + request.URL.Host + request.URL.EscapedPath()

	response, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", name, failed.Err) // its URL may be a signed one
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		message := strings.ReplaceAll(refusalMessage(response.Body), c.token, "[masked]")
		return response.Header, &StatusError{
			Status: response.StatusCode, Request: name, Message: text.Line(message, 500), hint: c.hint(response.StatusCode),
		}
	}
	if err := read(response.Body); err != nil {
		return nil, fault.Errorf("%s: can't read the answer: %w", name, err).WithHint("check --forge and --forge-url")
	}
	return response.Header, nil
}

// refusalMessage joins the texts of an error's body. GitLab's message may be
// a list or an object, and each of GitHub's details a string or an object.
func refusalMessage(body io.Reader) string {
	var refusal struct {
		Message     json.RawMessage   `json:"message"`
		Error       string            `json:"error"`
		Description string            `json:"error_description"`
		Errors      []json.RawMessage `json:"errors"`
	}
	_ = decode(body, &refusal) // a proxy's page has no message
	message := cmp.Or(unquoted(refusal.Message), refusal.Description, refusal.Error)
	for _, raw := range refusal.Errors {
		var detail struct{ Field, Code, Message string }
		if json.Unmarshal(raw, &detail) != nil {
			detail.Message = unquoted(raw)
		}
		message += ": " + cmp.Or(detail.Message, detail.Field+" "+detail.Code)
	}
	return message
}

// unquoted returns the text of a string, and any other value as JSON.
func unquoted(value json.RawMessage) (s string) {
	if json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}

func (c *client) hint(status int) string {
	variable := strings.Join(c.site.dialect().tokenVariables(c.site), " or ")
	switch {
	case status < http.StatusBadRequest, status == http.StatusMethodNotAllowed:
		return "if the repository has moved, give the remote its new URL with git remote set-url"
	case status == http.StatusUnauthorized:
		return "check that " + variable + " holds a token of this forge that has not expired"
	case status == http.StatusForbidden:
		return "the token needs " + c.site.dialect().scopes
	case status == http.StatusNotFound:
		return "check that the token in " + variable + " may see " + c.site.Repo +
			", and pass --forge-url if the forge is not at " + c.site.URL
	}
	return ""
}

// isRateLimit follows GitHub's manual, by which a secondary limit may differ from other refusals only in its message.
func isRateLimit(refusal *StatusError, header http.Header) bool {
	switch refusal.Status {
	case http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		return header.Get("Retry-After") != "" || header.Get("X-RateLimit-Remaining") == "0" ||
			strings.Contains(refusal.Message, "secondary rate limit")
	case http.StatusUnprocessableEntity:
		return strings.Contains(refusal.Message, "was submitted too quickly")
	}
	return false
}

func rateLimitWait(header http.Header, try int) time.Duration {
	seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32)
	if err == nil {
		return time.Duration(max(seconds, 0)) * time.Second
	}
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} {
		reset, err := strconv.ParseInt(header.Get(prefix+"Reset"), 10, 64)
		if err == nil && header.Get(prefix+"Remaining") == "0" {
			return max(time.Until(time.Unix(reset, 0)), 0).Round(time.Second) + time.Second
		}
	}
	return time.Minute << (try - 1)
}

// items yields the elements of a list, fetching its pages as they are needed.
func items[T any](ctx context.Context, c *client, path string) iter.Seq2[T, error] {
	return itemsIn(ctx, c, path, func(page []T) []T { return page })
}

// itemsIn is [items] for a list whose pages are objects. It counts the pages itself, since the
// links of a forge behind a proxy may name another host.
func itemsIn[Page, T any](ctx context.Context, c *client, path string, list func(Page) []T) iter.Seq2[T, error] {
	size := c.site.dialect().pageSize
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	return func(yield func(T, error) bool) {
		var none T
		seen := 0
		for number := 1; number <= maxPages; number++ {
			var page Page
			address := fmt.Sprintf("%s%s%s&page=%d", path, separator, size, number)
			header, err := c.send(ctx, http.MethodGet, address, nil, func(r io.Reader) error { return decode(r, &page) })
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range list(page) {
				if !yield(item, nil) {
					return
				}
			}
			seen += len(list(page))
			if !hasNextPage(header, seen, len(list(page))) {
				return
			}
		}
		yield(none, fmt.Errorf("%s has more than the limit of %d pages", path, maxPages))
	}
}

// hasNextPage also goes by the total, which is all that some of Gitea's lists give.
func hasNextPage(header http.Header, seen, onPage int) bool {
	total, _ := strconv.Atoi(header.Get("X-Total-Count"))
	linked := strings.Contains(strings.Join(header.Values("Link"), ","), `rel="next"`)
	return linked || header.Get("X-Next-Page") != "" || onPage > 0 && seen < total
}

// collect converts the elements of a list, and keeps those for which convert reports true.
func collect[T, U any](list iter.Seq2[T, error], convert func(T) (U, bool)) (kept []U, err error) {
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		converted, keep := convert(item)
		if keep {
			kept = append(kept, converted)
		}
	}
	return kept, nil
}

// log returns the end of a job's log. One that has expired, or is out of reach, is empty.
func (c *client) log(ctx context.Context, job Job) (string, error) {
	if job.logPath == "" {
		return "", nil
	}
	var end []byte
	_, err := c.send(ctx, http.MethodGet, job.logPath, nil, func(r io.Reader) error {
		for end = nil; ; {
			chunk, err := io.ReadAll(io.LimitReader(r, maxLog))
			end = append(end, chunk...)
			end = end[max(len(end)-maxLog, 0):]
			if err != nil || len(chunk) < maxLog {
				return err
			}
		}
	})
	// A failed job is taken up only once, so it is worth waiting for a log that a rate limit holds back.
	refusal, refused := errors.AsType[*StatusError](err)
	if err != nil && ctx.Err() == nil && (!refused || !refusal.limited) {
		c.notify(fmt.Sprintf("going on without the log of %q: %v", job.Name, err))
		return "", nil
	}
	return strings.ToValidUTF8(string(end), ""), err
}
