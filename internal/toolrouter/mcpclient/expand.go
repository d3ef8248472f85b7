package mcpclient

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/config"
	"dsr/internal/secret"
)

// expander replaces variables, and notes what it meets on the way.
type expander struct {
	secrets, unset []string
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
	if len(x.unset) > 0 {
		return server, x.secrets, fmt.Errorf("its settings use ${%s}, which is not set\nhint: set it, or give a default as in ${%[1]s:-default}", x.unset[0])
	}
	return server, x.secrets, nil
}

func (x *expander) expandValues(values map[string]string) map[string]string {
	expanded := make(map[string]string, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		// A token read from a file often ends in a newline, which no header may.
		value := strings.TrimRight(x.expand(key, values[key]), "\r\n")
		if expanded[key] = value; secret.InVariable(key, value) && !filepath.IsAbs(value) {
			x.secrets = append(x.secrets, value, strings.TrimPrefix(value, "Bearer "))
		}
	}
	return expanded
}

// expand replaces ${NAME} and ${NAME:-default} in the value of key. All else
// stays, so that a shell script passed as an argument still works.
func (x *expander) expand(key, s string) string {
	var out strings.Builder
	for {
		before, after, opened := strings.Cut(s, "${")
		out.WriteString(before)
		if !opened {
			return out.String()
		}
		inside, rest, closed := strings.Cut(after, "}")
		name, fallback, hasFallback := strings.Cut(inside, ":-")
		if !closed || !isVariable(name) {
			out.WriteString("${")
			s = after
			continue
		}
		value, set := os.LookupEnv(name)
		switch {
		case value == "" && hasFallback:
			value = fallback
		case !set:
			x.unset = append(x.unset, name)
		case (secret.InVariable(name, value) || secret.InVariable(key, "")) && !filepath.IsAbs(value):
			x.secrets = append(x.secrets, strings.TrimSpace(value))
		}
		out.WriteString(value)
		s = rest
	}
}

func isVariable(name string) bool {
	const first = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	return name != "" && strings.Contains(first, name[:1]) && strings.Trim(name, first+"0123456789") == ""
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
