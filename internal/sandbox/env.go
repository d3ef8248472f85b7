package sandbox

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/secret"
)

// scrubbedEnv returns dsr's environment without its secrets, and set so that
// nothing waits for a person.
func scrubbedEnv(opts Options) []string {
	var env, passed, values []string
	for _, name := range opts.SecretEnv {
		values = append(values, os.Getenv(name))
	}
	keys := secret.NewMasker(values...)
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		holdsKey := slices.Contains(opts.SecretEnv, name) || keys.Mask(value) != value
		switch {
		case slices.Contains(opts.Env, name):
			passed = append(passed, entry)
		case holdsKey, secret.InVariable(name, value), leadsOutside(name):
		default:
			env = append(env, entry)
		}
	}
	env = append(env, "TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "PIP_NO_INPUT=1", "DEBIAN_FRONTEND=noninteractive",
		"npm_config_update_notifier=false")
	if !opts.Off {
		env = append(env, "NETRC="+os.DevNull) // some programs stop at one that they can't read
	}
	return slices.Concat(env, gitSettings(!opts.Off), passed)
}

// leadsOutside reports whether a variable would point a command at something
// beyond its cell: a later CI step, an agent's socket or another repository.
func leadsOutside(name string) bool {
	switch name {
	case "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY", "BASH_ENV", "ENV_FILE",
		"SSH_AGENT_PID", "SSH_ASKPASS", "GIT_ASKPASS", "GPG_AGENT_INFO", "GPG_TTY", "DBUS_SESSION_BUS_ADDRESS", "TMUX",
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GOTMPDIR", "OLDPWD":
		return true
	}
	return strings.HasPrefix(name, "ACTIONS_") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
}

// gitSettings restates the git config that the environment holds, less its
// secrets, since git stops at a gap in the numbering. In the sandbox it also
// lets git work in a checkout that another user owns, as in a CI container.
func gitSettings(confined bool) []string {
	var env []string
	add := func(key, value string) {
		n := strconv.Itoa(len(env) / 2)
		env = append(env, "GIT_CONFIG_KEY_"+n+"="+key, "GIT_CONFIG_VALUE_"+n+"="+value)
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for i := range min(count, 1000) {
		key, value := os.Getenv("GIT_CONFIG_KEY_"+strconv.Itoa(i)), os.Getenv("GIT_CONFIG_VALUE_"+strconv.Itoa(i))
		if key != "" && !strings.HasSuffix(strings.ToLower(key), "extraheader") && !secret.InVariable(key, key+" "+value) {
			add(key, value)
		}
	}
	if confined {
		add("safe.directory", "*")
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(len(env)/2))
}

// lookup returns the last value that env gives a variable.
func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// lastOfEach drops the entries that a later one overrides.
func lastOfEach(env []string) []string {
	index := make(map[string]int, len(env))
	kept := env[:0]
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if i, seen := index[name]; seen {
			kept[i] = entry
			continue
		}
		index[name] = len(kept)
		kept = append(kept, entry)
	}
	return kept
}
