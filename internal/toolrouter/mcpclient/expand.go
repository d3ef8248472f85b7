package mcpclient

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/catalog/envvar"
	"dsr/internal/config"
	"dsr/internal/secret"
)

// expander replaces variables, and notes what it meets on the way.
type expander struct {
	secrets []string
	err     error
}

// expandConfig returns a server's settings with their variables expanded, and
// the secrets among the values.
func expandConfig(server config.MCPServer) (config.MCPServer, []string, error) {
	var x expander
	server.Command = fromHome(x.expand("", server.Command))
	server.URL = x.expand("", server.URL)
	server.Args = slices.Clone(server.Args)
	for i, arg := range server.Args {
		server.Args[i] = fromHome(x.expand("", arg))
	}
	server.Env, server.Headers = x.expandValues(server.Env), x.expandValues(server.Headers)
	return server, x.secrets, x.err
}

func (x *expander) expandValues(values map[string]string) map[string]string {
	expanded := make(map[string]string, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		// A token read from a file often ends in a newline, which no header may.
		value := strings.TrimRight(x.expand(key, values[key]), "\r\n")
		expanded[key] = value
		if secret.InVariable(key, value) && !filepath.IsAbs(value) {
			x.secrets = append(x.secrets, value, strings.TrimPrefix(value, "Bearer "))
		}
	}
	return expanded
}

// expand replaces the variables in s, which is the value of key.
func (x *expander) expand(key, s string) string {
	expanded, err := envvar.Expand(s, func(name string) (string, bool) {
		value, set := os.LookupEnv(name)
		if value != "" && (secret.InVariable(name, value) || secret.InVariable(key, "")) && !filepath.IsAbs(value) {
			x.secrets = append(x.secrets, strings.TrimSpace(value))
		}
		return value, set
	})
	if err != nil && x.err == nil {
		x.err = fmt.Errorf("its settings use %w", err)
	}
	return expanded
}

func fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// environ returns what a server's program inherits: no secret, unless its own
// settings pass one on.
func environ(opts Options) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		// git refuses to run once a numbered setting is missing, so all of them go.
		return slices.Contains(opts.KeyVars, name) || secret.InVariable(name, value) || name == "GIT_CONFIG_COUNT"
	})
	for name, value := range opts.Config.Env {
		env = append(env, name+"="+value)
	}
	return env
}
