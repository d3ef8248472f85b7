// Package claude drives Claude Code in its headless JSON mode, with none of its
// own tools and none of the checkout's settings.
package claude

import (
	_ "embed"
	"fmt"
	"strconv"

	"dsr/internal/worker/outside/driver"
	"dsr/tiers"
)

//go:embed note.txt
var note string

// Driver implements [driver.Driver].
type Driver struct{}

// Traits implements [driver.Driver].
func (Driver) Traits() driver.Traits {
	return driver.Traits{
		Efforts:    []tiers.Effort{tiers.Low, tiers.Mid, tiers.High, tiers.XHigh, tiers.Max},
		SavesSteps: true,
		Hosts:      []string{"api.anthropic.com", "platform.claude.com", "claude.ai"},
		Logins:     2,
	}
}

// Check implements [driver.Driver].
func (Driver) Check(run func(args ...string) (string, error)) error {
	tried := driver.Release{Name: "Claude Code", Version: "2.1.358", Package: "@anthropic-ai/claude-code"}
	version, err := run("--version")
	if err != nil || tried.Matches(version) {
		return err
	}
	help, err := run("--help")
	if err != nil {
		return err
	}
	return tried.Require(version, help, "--restricted", "--strict-mcp-config", "--tools", "--disable-slash-commands")
}

// Command implements [driver.Driver].
func (Driver) Command(job driver.Job) (args, env []string) {
	const servers = `{"mcpServers":{%q:{"type":"http","url":%q,"alwaysLoad":true,` +
		`"headers":{"Authorization":"Bearer ${%s}"}}}}`
	args = []string{
		"--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json",
		"--restricted", "--strict-mcp-config", "--disable-slash-commands", "--tools", "",
		"--permission-mode", "dontAsk", "--allowedTools", "mcp__" + driver.Server,
		"--mcp-config", fmt.Sprintf(servers, driver.Server, job.ToolsURL, driver.TokenVar),
	}
	if job.Model != "" {
		args = append(args, "--model="+job.Model)
	}
	if job.Effort != "" {
		args = append(args, "--effort="+string(job.Effort))
	}
	if job.Session != "" {
		args = append(args, "--resume="+job.Session)
	}

	forever := strconv.FormatInt(driver.Forever.Milliseconds(), 10)
	env = []string{
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1",
		// It would attach any file that a prompt names after an @, unmasked.
		"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
		// A lent tool's result comes whole, however long it takes.
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "MAX_MCP_OUTPUT_TOKENS=200000",
		"MCP_TOOL_TIMEOUT=" + forever, "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=" + forever,
		// Its session is then on disk at once, and a kill can lose only the call under way, which dsr retells.
		"CLAUDE_CODE_EAGER_FLUSH=1",
		"CLAUDE_CODE_MAX_RETRIES=" + strconv.Itoa(job.Retries),
	}
	if job.RelayURL != "" {
		return args, append(env, "CLAUDE_CONFIG_DIR="+job.Home, "API_TIMEOUT_MS="+forever,
			"ANTHROPIC_BASE_URL="+job.RelayURL, "ANTHROPIC_API_KEY="+job.Token,
			"CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1")
	}
	if job.BaseURL != "" {
		env = append(env, "ANTHROPIC_BASE_URL="+job.BaseURL)
	}
	// Without the relay, only these show that a long reply is still coming.
	return append(args, "--include-partial-messages"), env
}
