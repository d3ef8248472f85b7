package cli

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/config"
)

// Config loads the settings, and prints their warnings on Stderr.
func (a *App) Config() (*config.Loaded, error) { return a.ConfigWith(config.Flags{}) }

// ConfigWith is [App.Config] with a command's flags on top.
func (a *App) ConfigWith(flags config.Flags) (*config.Loaded, error) {
	opts := a.ConfigOptions()
	opts.Flags = flags
	loaded, err := config.Load(opts)
	if err != nil {
		return nil, err
	}
	for _, warning := range loaded.Warnings {
		a.Warn(warning)
	}
	return loaded, nil
}

// ConfigOptions returns what the global flags say of where settings come from.
func (a *App) ConfigOptions() config.Options {
	return config.Options{File: a.ConfigFile, Trust: a.Trusted()}
}

// Trusted reports whether the user vouches for the checkout.
func (a *App) Trusted() bool {
	return a.Trust ||
		slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(strings.TrimSpace(os.Getenv("DSR_TRUST"))))
}

// StateDir returns the absolute path of the folder that keeps runs. It may not exist yet.
func (a *App) StateDir() string {
	dir := a.StateFlag
	if dir == "" {
		dir = os.Getenv("DSR_STATE_DIR")
	}
	if dir == "" {
		dir = defaultStateDir()
	}
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return dir
}

func defaultStateDir() string {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "dsr")
	}
	if home, _ := os.UserHomeDir(); filepath.IsAbs(home) {
		return filepath.Join(home, ".local", "state", "dsr")
	}
	if account, err := user.Current(); err == nil && filepath.IsAbs(account.HomeDir) {
		return filepath.Join(account.HomeDir, ".local", "state", "dsr")
	}
	// Not a shared folder such as /tmp, where another user could have planted runs.
	// Without the right to make this one, the error names --state-dir.
	return "/var/lib/dsr"
}
