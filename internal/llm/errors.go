package llm

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// kind says what can be done about a request that failed.
type kind int

const (
	transient kind = iota // the route is in trouble: try again
	badReply              // the model answered, but not usably: try again
	throttled             // wait, and ask less of the route
	unusable              // the route will serve nobody for now: fall back
	rejected              // the route will not serve this request as it is: adjust it, or fall back
	overflow              // the request must shrink
	filtered              // the provider will not answer this: stop
)

// requestError is why one request gave no reply.
type requestError struct {
	kind   kind
	status int
	text   string
	hint   string
	// said is the provider's message, then a line of its codes, in lower case.
	said string
	// codes holds the provider's names for the error, in lower case.
	codes []string
	// wait is how long the provider asked to be left alone.
	wait time.Duration
	// free says that the provider did no work to bill.
	free bool
	// billsOutput says that some output counts toward the cost.
	billsOutput bool
	// timeout is the limit after which dsr cut the request off; 0 if it did not.
	timeout time.Duration
}

func errorf(k kind, format string, args ...any) *requestError {
	return &requestError{kind: k, text: fmt.Sprintf(format, args...)}
}

func (f *requestError) Error() string { return f.text }

// says reports whether the provider's words hold one of the phrases. Most
// servers have no code for most refusals, so their words are all that there is.
func (f *requestError) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(f.said, p) })
}

func (f *requestError) hasCode(codes ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return slices.Contains(f.codes, code) })
}

func unreadable(err error) *requestError {
	return errorf(badReply, "unreadable event in the stream: %v", err)
}

func brokenStream(err error) *requestError {
	return errorf(transient, "the stream broke off: %v", err)
}

// proxyError returns the *requestError of a proxy that would not open a tunnel, or nil.
func proxyError(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	f := errorf(transient, "the proxy answered %s", resp.Status)
	f.free, f.hint = true, "check HTTPS_PROXY and NO_PROXY"
	if resp.StatusCode == http.StatusProxyAuthRequired || resp.StatusCode == http.StatusForbidden {
		f.kind = unusable
	}
	return f
}

// transportError describes a request that got no response.
func transportError(err error) *requestError {
	if f, ok := errors.AsType[*requestError](err); ok {
		return f
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The URL may hold a secret.
	}
	f := errorf(transient, "no response: %v", err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		f.kind, f.hint = unusable, "for a private certificate authority, name its PEM file in SSL_CERT_FILE"
	case errors.Is(err, http.ErrSchemeMismatch):
		f.kind, f.hint = unusable, "begin the provider's baseURL with http://"
	case isOp && (op.Op == "dial" || op.Op == "proxyconnect"):
		f.hint = "check that the server is up, and the provider's baseURL"
	default:
		return f
	}
	f.free = true // The request never left.
	return f
}
