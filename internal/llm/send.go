package llm

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"
)

const (
	maxErrorBytes = 64 << 10
	// maxReplyBytes bounds the model's output, and maxStreamBytes that with its framing.
	maxReplyBytes  = 16 << 20
	maxStreamBytes = 256 << 20
	// After the finish reason, the usage has this long to arrive.
	usageGrace = 5 * time.Second
	// After the last event, the body has this long to end, so that its
	// connection can serve the next request.
	closeGrace = 100 * time.Millisecond
)

// send posts the request and reads the response into d.
func (a *attempt) send(parent context.Context, d *draft) *requestError {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	dog := newWatchdog(&a.call.opts, cancel, a.notify)
	defer dog.stop()

	resp, err := a.call.client.http.Do(a.request(ctx))
	if err != nil {
		return stalled(ctx, transportFault(err))
	}
	defer func() { _ = resp.Body.Close() }()
	dog.sawBytes()
	body := bufio.NewReader(fedReader{io.LimitReader(resp.Body, maxStreamBytes), dog})
	if resp.StatusCode/100 != 2 {
		dog.allow(usageGrace)
		return refusal(resp, body)
	}
	r := a.format.reader(d)
	defer r.close()
	if f := read(resp.Header.Get("Content-Type"), body, r, d, dog); f != nil {
		return stalled(ctx, f)
	}
	dog.allow(closeGrace)
	_, _ = io.Copy(io.Discard, body)
	return nil
}

// request returns a request whose body reads the transcript where it lies.
func (a *attempt) request(ctx context.Context) *http.Request {
	head, middle, end := a.head(), a.transcript.buf.Bytes(), []byte(a.format.end(a.transcript))
	body := func() (io.ReadCloser, error) { return io.NopCloser(&net.Buffers{head, middle, end}), nil }
	req := &http.Request{
		Method: http.MethodPost, URL: a.url, Host: a.header.Get("Host"), Header: a.header,
		GetBody: body, ContentLength: int64(len(head) + len(middle) + len(end)),
	}
	req.Body, _ = body()
	return req.WithContext(ctx)
}

func refusal(resp *http.Response, body io.Reader) *requestError {
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		return &requestError{
			kind: unusable, free: true, text: fmt.Sprintf("HTTP %d: redirected to %s", resp.StatusCode, plainURL(to)),
			hint: "dsr sends a key only to the provider's own baseURL; change that if the new address is right",
		}
	}
	data, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // a part still tells something
	f := classify(resp.StatusCode, data)
	f.wait = cmp.Or(retryAfter(resp.Header), f.wait)
	f.kind = f.judge()
	return f
}

// read feeds r the events of a body, or all of it if the server did not stream.
func read(contentType string, body *bufio.Reader, r reader, d *draft, dog *watchdog) *requestError {
	first, err := skipSpace(body)
	switch {
	case err != nil:
		return brokenStream(err)
	case first == '<' && strings.Contains(contentType, "html"):
		return &requestError{kind: unusable, free: true, text: "the server sent a web page, not a reply", hint: "check the provider's baseURL; most end in /v1"}
	case first == '{' || first == '[':
		data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes))
		if err != nil {
			return brokenStream(err)
		}
		if first == '[' {
			return classify(0, data)
		}
		return r.event("", data)
	}
	// The blank line ends a last event that the server left unterminated.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(body, strings.NewReader("\n\n")))})
	for !d.last && events.Next() {
		produced, finished := d.produced, d.finish != ""
		// Once the reply is whole, only the provider's own error spoils it.
		if f := dispatch(events.Event(), r, d); f != nil && (f.status != 0 || f.kind != transient || !finished) {
			return f
		}
		switch {
		case d.produced > maxReplyBytes:
			return &requestError{kind: rejected, text: fmt.Sprintf("the reply is past the limit of %d MiB", maxReplyBytes>>20)}
		case d.finish != "" && (!finished || d.produced > produced):
			dog.allow(usageGrace)
		case d.produced > produced:
			dog.sawOutput()
		}
	}
	if err := events.Err(); err != nil && d.finish == "" {
		return brokenStream(err)
	}
	return nil
}

func dispatch(e ssestream.Event, r reader, d *draft) *requestError {
	switch data := bytes.TrimSpace(e.Data); {
	case string(data) == "[DONE]":
		d.last = true
	case len(data) == 0, e.Type == "ping", string(data) == "null":
	case e.Type == "error" && data[0] != '{', data[0] == '[':
		return classify(0, data)
	default:
		return r.event(e.Type, data)
	}
	return nil
}

// skipSpace returns the first byte after any blank lines and byte-order mark,
// and leaves it unread.
func skipSpace(r *bufio.Reader) (byte, error) {
	for {
		b, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		if strings.IndexByte(" \t\r\n\xef\xbb\xbf", b) < 0 {
			return b, r.UnreadByte()
		}
	}
}

func brokenStream(err error) *requestError {
	return &requestError{kind: transient, text: "the stream broke off: " + err.Error()}
}
