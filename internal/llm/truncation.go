package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// Ollama answers a prompt that is too long for its window by dropping the oldest
// messages, the task first, and its chat API can't ask it not to. So dsr finds
// the window out, and reports the overflow that the server does not.
const (
	// ollamaFingerprint gives the server away under any provider type.
	ollamaFingerprint = "fp_ollama"
	// smallestWindow is the least that Ollama has ever had by default.
	smallestWindow = 2048
	// denseBytesPerToken errs on the full side for code and prose.
	denseBytesPerToken = 3
)

// wouldTruncate returns an overflow if the server would cut the request short.
func (a *attempt) wouldTruncate() *requestError {
	if a.adjusted.truncates && a.transcript.tokens(denseBytesPerToken) > a.adjusted.window {
		return a.overWindow()
	}
	return nil
}

// truncated returns an overflow if acc answers only a part of the request.
func (a *attempt) truncated(ctx context.Context, acc *accumulator) *requestError {
	t := a.transcript
	if acc.fingerprint == ollamaFingerprint && !a.adjusted.windowAsked && t.tokens(denseBytesPerToken) > smallestWindow {
		a.learnWindow(ctx)
	}
	window := a.adjusted.window
	if !a.adjusted.truncates || t.maxTokens() <= window {
		return nil
	}
	// Text that is denser than was thought shows as a full window, or as a count
	// that is far too low for what was sent.
	if counted := acc.tokens.Input; counted > window*9/10 || counted > 0 && counted < t.tokens(bytesPerToken)/2 {
		return a.overWindow()
	}
	return a.wouldTruncate()
}

func (a *attempt) overWindow() *requestError {
	return errorf(overflow, "the request is past the context window of %d tokens", a.adjusted.window)
}

func (a *attempt) learnWindow(ctx context.Context) {
	window := a.loadedWindow(ctx)
	a.route.adjust(func(adj *adjustments) {
		adj.windowAsked = true
		if window > 0 {
			adj.window, adj.truncates = window, true
		}
		a.adjusted = *adj
	})
	if window > 0 {
		a.notify(fmt.Sprintf("its context window is %d tokens; OLLAMA_CONTEXT_LENGTH on the server sets it", window))
	}
}

// loadedWindow returns the window with which Ollama has loaded the model, or 0
// if it does not say.
func (a *attempt) loadedWindow(ctx context.Context) int {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	running := a.url.JoinPath("../../../api/ps")
	req := &http.Request{Method: http.MethodGet, URL: running, Host: a.header.Get("Host"), Header: a.header}
	resp, err := a.call.client.http.Do(req.WithContext(ctx))
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	var loaded struct {
		Models []struct {
			Name   string `json:"name"`
			Window int    `json:"context_length"`
		} `json:"models"`
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxReplyBytes)).Decode(&loaded) // Any other answer lists no model.
	for _, m := range loaded.Models {
		if strings.EqualFold(m.Name, a.modelID) || strings.EqualFold(m.Name, a.modelID+":latest") {
			return m.Window
		}
	}
	return 0
}
