package llm

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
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

// send posts the request and reads the response into acc.
func (a *attempt) send(parent context.Context, acc *accumulator) *requestError {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	timers := startTimeouts(&a.call.opts, cancel, a.notify)
	defer timers.stop()

	resp, err := a.call.client.http.Do(a.request(ctx))
	if err != nil {
		return orTimeout(ctx, transportError(err))
	}
	defer resp.Body.Close()
	timers.sawBytes()
	body := bufio.NewReader(watchedReader{io.LimitReader(resp.Body, maxStreamBytes), timers})
	if resp.StatusCode/100 != 2 {
		timers.allow(usageGrace)
		return refusal(resp, body)
	}
	r := a.format.reader(acc)
	defer r.close()
	if f := read(resp.Header.Get("Content-Type"), body, r, acc, timers); f != nil {
		return orTimeout(ctx, f)
	}
	timers.allow(closeGrace)
	_, _ = io.Copy(io.Discard, body)
	return nil
}

func (a *attempt) request(ctx context.Context) *http.Request {
	pieces := a.format.request(a)
	open := func() (io.ReadCloser, error) { return io.NopCloser(new(net.Buffers(slices.Clone(pieces)))), nil }
	req := &http.Request{Method: http.MethodPost, URL: a.url, Host: a.header.Get("Host"), Header: a.header, GetBody: open}
	for _, piece := range pieces {
		req.ContentLength += int64(len(piece))
	}
	req.Body, _ = open()
	return req.WithContext(ctx)
}

func refusal(resp *http.Response, body io.Reader) *requestError {
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		f := errorf(unusable, "HTTP %d: redirected to %s", resp.StatusCode, plainURL(to))
		f.hint = "dsr sends a key only to the provider's own baseURL; change that if the new address is right"
		f.free = true
		return f
	}
	data, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // A part still tells something.
	return classify(resp.StatusCode, resp.Header, data)
}

// read feeds r the events of a body, or all of it if the server did not stream.
func read(contentType string, body *bufio.Reader, r reader, acc *accumulator, timers *timeouts) *requestError {
	first, err := skipSpace(body)
	switch {
	case err != nil:
		return brokenStream(err)
	case first == '<' && strings.Contains(contentType, "html"):
		f := errorf(unusable, "the server sent a web page, not a reply")
		f.free, f.hint = true, "check the provider's baseURL; most end in /v1"
		return f
	case first != '{' && first != '[':
		return readEvents(body, r, acc, timers)
	}
	data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes))
	if err != nil {
		return brokenStream(err)
	}
	return dispatch(ssestream.Event{Data: data}, r, acc)
}

func readEvents(body io.Reader, r reader, acc *accumulator, timers *timeouts) *requestError {
	// The blank line ends a last event that the server left unterminated.
	body = io.MultiReader(body, strings.NewReader("\n\n"))
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(body)})
	for !acc.last && events.Next() {
		produced, finished := acc.produced, acc.finish != ""
		f := dispatch(events.Event(), r, acc)
		// Once the reply is whole, only the provider's own error spoils it.
		if f != nil && (f.status != 0 || f.kind == rejected || !finished) {
			return f
		}
		switch {
		case acc.produced > maxReplyBytes:
			return errorf(rejected, "the reply is past the limit of %d MiB", maxReplyBytes>>20)
		case acc.finish != "" && (!finished || acc.produced > produced):
			timers.allow(usageGrace)
		case acc.produced > produced:
			timers.sawOutput()
		}
	}
	if err := events.Err(); err != nil && acc.finish == "" {
		return brokenStream(err)
	}
	return nil
}

func dispatch(e ssestream.Event, r reader, acc *accumulator) *requestError {
	switch data := bytes.TrimSpace(e.Data); {
	case string(data) == "[DONE]":
		acc.last = true
	case len(data) == 0, e.Type == "ping", string(data) == "null":
	case e.Type == "error" && data[0] != '{', data[0] == '[':
		return streamError(data)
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
