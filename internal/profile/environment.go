package profile

import (
	"runtime"
	"strings"
	"time"

	"dsr/internal/config"
	"dsr/internal/text"
)

// environment tells an agent what it would otherwise spend a turn to find out.
func (s Settings) environment() string {
	platform := strings.Replace(runtime.GOOS, "darwin", "macOS", 1) + "/" + runtime.GOARCH
	return s.Project.Prompts.Text("environment",
		"platform", platform, "date", time.Now().Format(time.DateOnly), "network", describeNetwork(s.Config.Sandbox))
}

func describeNetwork(sandbox config.Sandbox) string {
	if !sandbox.Enabled || sandbox.AllowNetwork {
		return "open"
	}
	var open []string
	if sandbox.AllowRegistries {
		open = append(open, "package registries")
	}
	if sandbox.AllowLoopback {
		open = append(open, "localhost")
	}
	open = append(open, sandbox.AllowHosts...)
	if len(open) == 0 {
		return "none, so nothing can be downloaded"
	}
	return "only " + text.List(open)
}
