package trace

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"dsr/internal/fault"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	overProtobuf = "http/protobuf"
	overJSON     = "http/json"
	overGRPC     = "grpc"
)

// settings holds what the environment says, by the OpenTelemetry specification.
type settings struct {
	url      *url.URL
	protocol string
	headers  http.Header
	timeout  time.Duration
	tls      *tls.Config
	resource resource
	// parent holds the ids of the span that the run belongs under, if there is one.
	parent span
}

type environment func(string) string

func (env environment) get(name string) string { return strings.TrimSpace(env(name)) }

// exporter returns a setting of the exporter. The variable for traces beats the one for all signals.
func (env environment) exporter(name string) string {
	return cmp.Or(env.get("OTEL_EXPORTER_OTLP_TRACES_"+name), env.get("OTEL_EXPORTER_OTLP_"+name))
}

// readSettings returns nil if no trace is wanted.
func readSettings(env environment) (*settings, error) {
	disabled := strings.EqualFold(env.get("OTEL_SDK_DISABLED"), "true")
	otherExporter := !strings.Contains(cmp.Or(strings.ToLower(env.get("OTEL_TRACES_EXPORTER")), "otlp"), "otlp")
	if env.exporter("ENDPOINT") == "" || disabled || otherExporter {
		return nil, nil
	}
	parent, sampled := parseParent(env.get("TRACEPARENT"), env.get("TRACESTATE"))
	if !sampled {
		return nil, nil
	}
	s := &settings{
		protocol: cmp.Or(strings.ToLower(env.exporter("PROTOCOL")), overProtobuf),
		headers:  http.Header{"User-Agent": {"dsr"}},
		timeout:  10 * time.Second,
		resource: env.resource(),
		parent:   parent,
	}
	for name, text := range pairs(env.exporter("HEADERS")) {
		s.headers.Set(name, text)
	}
	if ms, err := strconv.Atoi(env.exporter("TIMEOUT")); err == nil && ms > 0 {
		s.timeout = time.Duration(ms) * time.Millisecond
	}
	var urlErr, tlsErr error
	s.url, urlErr = env.endpoint(s.protocol)
	s.tls, tlsErr = env.tls()
	if err := errors.Join(urlErr, tlsErr); err != nil {
		return nil, err
	}
	return s, nil
}

func (env environment) endpoint(protocol string) (*url.URL, error) {
	if !slices.Contains([]string{overProtobuf, overJSON, overGRPC}, protocol) {
		return nil, fault.Errorf("the OTLP protocol %q is unknown", protocol).
			WithHint("set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, http/json or grpc")
	}
	address := env.exporter("ENDPOINT")
	if protocol == overGRPC && !strings.Contains(address, "://") {
		scheme := "https://"
		if strings.EqualFold(env.exporter("INSECURE"), "true") {
			scheme = "http://"
		}
		address = scheme + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The value may hold a password, so it is not repeated.
		return nil, fault.Errorf("the OTLP endpoint is not an http or https URL").
			WithHint("set OTEL_EXPORTER_OTLP_ENDPOINT to one such as http://localhost:4318")
	}
	switch {
	case protocol == overGRPC:
		u.Path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	case env.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "":
		u.Path = strings.TrimSuffix(u.Path, "/") + "/v1/traces"
	}
	return u, nil
}

func (env environment) tls() (*tls.Config, error) {
	config := &tls.Config{}
	if path := env.exporter("CERTIFICATE"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("can't read the OTLP certificate: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM format", path)
		}
	}
	if path := env.exporter("CLIENT_CERTIFICATE"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, env.exporter("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("can't read the OTLP client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (env environment) resource() (r resource) {
	values := map[string]string{"service.name": "dsr"}
	maps.Copy(values, pairs(env.get("OTEL_RESOURCE_ATTRIBUTES")))
	values["service.name"] = cmp.Or(env.get("OTEL_SERVICE_NAME"), values["service.name"])
	for _, key := range slices.Sorted(maps.Keys(values)) {
		r.Attributes = append(r.Attributes, attribute{key, value{String: new(values[key])}})
	}
	return r
}

// pairs reads a list such as "a=1,b=two%20words".
func pairs(list string) map[string]string {
	found := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		key, text, ok := strings.Cut(pair, "=")
		key, text = strings.TrimSpace(key), strings.TrimSpace(text)
		if decoded, err := url.PathUnescape(text); err == nil {
			text = decoded
		}
		if ok && key != "" {
			found[key] = text
		}
	}
	return found
}

// parseParent reads a W3C traceparent. One that is malformed is ignored, as the standard asks.
func parseParent(header, state string) (parent span, sampled bool) {
	fields := strings.Split(header, "-")
	if len(fields) < 4 || fields[0] == "ff" || fields[0] == "00" && len(fields) > 4 {
		return span{}, true
	}
	var parts [4][]byte
	for i, size := range []int{1, 16, 8, 1} {
		part, err := hex.DecodeString(fields[i])
		isZeroID := size > 1 && strings.Trim(fields[i], "0") == ""
		if err != nil || len(part) != size || isZeroID {
			return span{}, true
		}
		parts[i] = part
	}
	return span{TraceID: parts[1], SpanID: parts[2], TraceState: state}, parts[3][0]&1 == 1
}
