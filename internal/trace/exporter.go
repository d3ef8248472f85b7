package trace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"
)

const (
	queueSize  = 1 << 15
	batchSize  = 512
	batchDelay = 2 * time.Second
	// A run's end waits up to lastWait for a collector that has been answering. For
	// one that has yet to answer, it waits only until firstWait after the run's start.
	lastWait  = 2 * time.Second
	firstWait = 400 * time.Millisecond
)

// exporter sends spans in batches, from a goroutine of its own.
type exporter struct {
	settings *settings
	client   *http.Client
	started  time.Time
	queue    chan *span
	added    int
	cancel   context.CancelFunc
	// answering says that the latest request succeeded.
	answering atomic.Bool

	done chan struct{}
	// sent and err belong to the goroutine until done is closed.
	sent int
	err  error
}

func startExporter(s *settings) *exporter {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(s.protocol != overGRPC)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(s.protocol == overGRPC)
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls, Protocols: protocols},
		Timeout:   s.timeout,
		// The headers hold keys, which are for this endpoint alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ctx, cancel := context.WithCancel(context.Background())
	e := &exporter{
		settings: s,
		client:   client,
		started:  time.Now(),
		queue:    make(chan *span, queueSize),
		cancel:   cancel,
		done:     make(chan struct{}),
	}
	go e.run(ctx)
	return e
}

// add queues a span, or drops it if the collector has fallen far behind.
func (e *exporter) add(s *span) {
	e.added++
	select {
	case e.queue <- s:
	default:
	}
}

func (e *exporter) run(ctx context.Context) {
	defer close(e.done)
	// A first, empty batch opens the connection, and shows whether the end should wait.
	e.send(ctx, nil)
	ticker := time.NewTicker(batchDelay)
	defer ticker.Stop()
	var batch []*span
	for open := true; open && ctx.Err() == nil; {
		var s *span
		select {
		case s, open = <-e.queue:
		case <-ticker.C:
		}
		if s != nil {
			batch = append(batch, s)
		}
		if len(batch) == batchSize || s == nil && len(batch) > 0 {
			e.send(ctx, batch)
			batch = nil
		}
	}
}

func (e *exporter) send(ctx context.Context, batch []*span) {
	err := e.post(ctx, request{[]resourceSpans{{e.settings.resource, []scopeSpans{{scope{"dsr"}, batch}}}}})
	e.answering.Store(err == nil)
	if err == nil {
		e.sent += len(batch)
	} else if ctx.Err() == nil {
		e.err = err
	}
}

func (e *exporter) post(ctx context.Context, r request) error {
	body, contentType, err := encode(r, e.settings.protocol)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, e.settings.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header = e.settings.headers.Clone()
	post.Header.Set("Content-Type", contentType)
	if e.settings.protocol == overGRPC {
		post.Header.Set("TE", "trailers")
	}
	response, err := e.client.Do(post)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // without the URL, which may hold a key
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<20) // Trailers come after the body.
	grpcStatus := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status"), "0")
	switch {
	case response.StatusCode/100 != 2:
		return fmt.Errorf("it answered with HTTP status %d", response.StatusCode)
	case grpcStatus != "0":
		return fmt.Errorf("it answered with gRPC status %.3q", grpcStatus)
	}
	return nil
}

func encode(r request, protocol string) (body []byte, contentType string, err error) {
	switch protocol {
	case overJSON:
		body, err = json.Marshal(r)
		return body, "application/json", err
	case overGRPC:
		const uncompressed = 0
		m := r.protobuf()
		return append(binary.BigEndian.AppendUint32([]byte{uncompressed}, uint32(len(m))), m...), "application/grpc", nil
	}
	return r.protobuf(), "application/x-protobuf", nil
}

func (e *exporter) close() error {
	close(e.queue)
	e.wait(firstWait - time.Since(e.started))
	if e.answering.Load() {
		e.wait(lastWait)
	}
	e.cancel()
	<-e.done
	e.client.CloseIdleConnections()
	if e.sent == e.added {
		return nil
	}
	cause := cmp.Or(e.err, errors.New("it did not answer in time"))
	return fmt.Errorf("%d of %d spans did not reach the collector at %s: %w",
		e.added-e.sent, e.added, e.settings.url.Host, cause)
}

func (e *exporter) wait(most time.Duration) {
	select {
	case <-e.done:
	case <-time.After(most):
	}
}
