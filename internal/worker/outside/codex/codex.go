// Package codex drives Codex in its headless JSON mode, with no environment of
// its own to run commands or change files in.
package codex

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dsr/internal/worker/outside/driver"
	"dsr/tiers"
)

//go:embed note.txt
var note string

const (
	// unsafeFeatures would run a program beside the login.
	unsafeFeatures = "shell_tool hooks plugins apps"
	// needlessFeatures reach other servers, spend unseen, or never give up.
	needlessFeatures = `image_generation view_image goals sleep_tool shell_snapshot remote_plugin daemon_updates
		daemon_auto_start api_key_model_discovery model_catalog_lookup enable_request_compression
		unbounded_connection_retries`
	// maxInstructions keeps an argument within the 128 KiB that Linux allows, also once it is quoted.
	maxInstructions = 48 << 10
)

// Driver implements [driver.Driver].
type Driver struct {
	// disabled holds the features to switch off. Codex refuses a name that it doesn't know.
	disabled []string
}

// Traits implements [driver.Driver].
func (*Driver) Traits() driver.Traits {
	return driver.Traits{
		Efforts:    []tiers.Effort{tiers.Low, tiers.Mid, tiers.High, tiers.XHigh},
		SavesSteps: true,
		Hosts:      []string{"chatgpt.com", "auth.openai.com", "api.openai.com"},
		Logins:     1, // two that refresh one login at once can void it
	}
}

// Check implements [driver.Driver].
func (d *Driver) Check(run func(args ...string) (string, error)) error {
	tried := driver.Release{Name: "Codex", Version: "0.177.4", Package: "@openai/codex"}
	d.disabled = strings.Fields(unsafeFeatures + " " + needlessFeatures)
	version, err := run("--version")
	if err != nil || tried.Matches(version) {
		return err
	}
	help, err := run("exec", "--help")
	if err != nil {
		return err
	}
	if err := tried.Require(version, help, "--ignore-user-config", "--ignore-rules", "--disable"); err != nil {
		return err
	}
	features, err := run("features", "list")
	if err != nil {
		return err
	}
	known := strings.Fields(features)
	d.disabled = slices.DeleteFunc(d.disabled, func(name string) bool { return !slices.Contains(known, name) })
	return tried.Require(version, features, strings.Fields(unsafeFeatures)...)
}

// Command implements [driver.Driver].
func (d *Driver) Command(job driver.Job) (args, env []string) {
	args = []string{"exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"}
	for _, feature := range d.disabled {
		args = append(args, "--disable", feature)
	}
	for _, setting := range slices.Concat(settings(job), endpoint(job)) {
		args = append(args, "--config", setting)
	}
	if job.Model != "" {
		args = append(args, "--model="+job.Model)
	}
	if job.Session != "" {
		args = append(args, "resume", job.Session)
	}
	env = []string{"CODEX_EXEC_SERVER_URL=none"}
	if job.Home != "" {
		env = append(env, "CODEX_HOME="+job.Home)
	}
	return append(args, "-"), env
}

func settings(job driver.Job) []string {
	const server = `mcp_servers.%s={url=%s,bearer_token_env_var=%q,required=true,tool_timeout_sec=%.0f,` +
		`default_tools_approval_mode="approve",omit_tools_from=["deferred","code_mode"]}`
	instructions, _ := split(job)
	all := []string{
		"approval_policy=never", "web_search=disabled", "agents.enabled=false",
		"check_for_update_on_startup=false", "analytics.enabled=false", "feedback.enabled=false",
		// dsr's instructions hold the project's own, and say what the agent may do.
		"developer_instructions=" + quote(instructions), "project_doc_max_bytes=0",
		"include_permissions_instructions=false", "skills.include_instructions=false", "skills.bundled.enabled=false",
		fmt.Sprintf(server, driver.Server, quote(job.ToolsURL), driver.TokenVar, driver.Forever.Seconds()),
	}
	if job.Effort != "" {
		all = append(all, "model_reasoning_effort="+string(job.Effort))
	}
	return all
}

// endpoint returns the settings that send requests anywhere but to the vendor.
func endpoint(job driver.Job) []string {
	const provider = `model_providers.dsr={name="dsr",wire_api="responses",base_url=%s,` +
		`request_max_retries=%d,stream_max_retries=%[2]d,%s}`
	switch {
	case job.RelayURL != "":
		key := fmt.Sprintf("env_key=%q,stream_idle_timeout_ms=%d", driver.TokenVar, driver.Forever.Milliseconds())
		return []string{"model_provider=dsr", fmt.Sprintf(provider, quote(job.RelayURL+"/v1"), job.Retries, key)}
	case job.BaseURL != "":
		login := fmt.Sprintf(provider, quote(job.BaseURL), job.Retries, "requires_openai_auth=true")
		return []string{"model_provider=dsr", login, "chatgpt_base_url=" + quote(job.BaseURL)}
	}
	return nil
}

// split returns what goes in an argument and what on stdin. Instructions that
// are too long for an argument open the session's first prompt.
func split(job driver.Job) (instructions, prompt string) {
	switch {
	case len(job.System) <= maxInstructions:
		return job.System + "\n\n" + note, job.Prompt
	case job.Session == "":
		return note, job.System + "\n\n" + job.Prompt
	}
	return note, job.Prompt
}

// quote returns a TOML string, which is a JSON string that also escapes DEL.
func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	return strings.ReplaceAll(strings.TrimSpace(quoted.String()), "\x7f", `\u007f`)
}
