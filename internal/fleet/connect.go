package fleet

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"dsr/internal/fault"
)

// Connect returns a client by Temporal's standard settings: the TEMPORAL_*
// variables, over a profile of temporal.toml.
func Connect(ctx context.Context, logger *slog.Logger) (client.Client, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("can't read Temporal's settings: %w", err)
	}
	options.Logger = log.NewStructuredLogger(logger)
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fault.Errorf("can't reach Temporal at %s: %w", cmp.Or(options.HostPort, client.DefaultHostPort), err).
			WithHint("set TEMPORAL_ADDRESS, or start a server with temporal server start-dev")
	}
	return c, nil
}

// CredentialFiles names the files that may hold the keys that [Connect] uses.
func CredentialFiles() []string {
	files := []string{envconfig.DefaultConfigFilePath(), os.Getenv("TEMPORAL_CONFIG_FILE")}
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	if err == nil && profile.TLS != nil {
		files = append(files, profile.TLS.ClientKeyPath)
	}
	return slices.DeleteFunc(files, isEmpty)
}
