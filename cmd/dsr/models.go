package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"dsr/internal/catalog"
	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/text"
)

const maxCatalogueBytes = 64 << 20

func newModelsCommand(app *cli.App) *cobra.Command {
	var asJSON, refresh bool
	cmd := &cobra.Command{
		Use:   "models [FILTER]",
		Short: "List known models with their efforts, limits and prices",
		Long: `List known models with their efforts, limits and prices. FILTER keeps the names
that contain it. A model that is not listed works too, but its cost is unknown.

With --refresh, replace the built-in figures with those of models.dev, or of the
URL or file given in place of FILTER. The "models" key of the config beats both.`,
		Example: `  dsr models
  dsr models claude --json
  dsr models --refresh
  dsr models --refresh api.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			arg := strings.Join(args, "")
			if refresh {
				return refreshModels(cmd.Context(), app, cmp.Or(arg, catalog.UpstreamURL))
			}
			return listModels(app, arg, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	cmd.Flags().BoolVar(&refresh, "refresh", false, "update the table, in the state folder")
	cmd.MarkFlagsMutuallyExclusive("json", "refresh")
	return cmd
}

func listModels(app *cli.App, filter string, asJSON bool) error {
	cfg, err := app.Config()
	if err != nil {
		return err
	}
	table, err := catalog.Models(cfg.Models).WithRefreshed(app.StateDir())
	if err != nil {
		fmt.Fprintln(app.Stderr, "warning:", fault.Text(err))
	}
	entries := []catalog.Entry{}
	for _, name := range table.Names() {
		if provider, model, _ := strings.Cut(name, "/"); strings.Contains(strings.ToLower(name), strings.ToLower(filter)) {
			entries = append(
				entries,
				catalog.Entry{Name: name, Model: table.Lookup(provider, cfg.Providers[provider].Type, model)},
			)
		}
	}
	if asJSON {
		enc := json.NewEncoder(app.Stdout)
		enc.SetIndent("", "  ")
		return enc.Encode(struct {
			Version int             `json:"version"`
			Date    string          `json:"date"`
			Models  []catalog.Entry `json:"models"`
		}{1, table.Date(), entries})
	}
	if len(entries) == 0 {
		fmt.Fprintf(app.Stderr, "No known model matches %q.\n", filter)
		return nil
	}
	if err := writeModels(app.Stdout, entries); err != nil {
		return err
	}
	fmt.Fprintf(
		app.Stderr,
		"\nPrices are US dollars for a million tokens, as of %s. Update them with dsr models --refresh.\n",
		text.Plain(table.Date()),
	)
	return nil
}

func writeModels(w io.Writer, entries []catalog.Entry) error {
	known := func(n int) string {
		if n == 0 {
			return "?"
		}
		return strconv.Itoa(n)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tCONTEXT\tMAX OUTPUT\tINPUT\tCACHED\tOUTPUT\tEFFORTS")
	for _, e := range entries {
		price, efforts := "?\t?\t?", "?"
		if p := e.Price; p != nil {
			price = fmt.Sprintf("%.6g\t%.6g\t%.6g", p.Input, p.Cached, p.Output)
		}
		if e.Efforts != nil {
			efforts = cmp.Or(strings.Trim(fmt.Sprint(e.Efforts), "[]"), "-")
		}
		fmt.Fprintf(
			table,
			"%s\t%s\t%s\t%s\t%s\n",
			text.Line(e.Name, 80),
			known(e.Context),
			known(e.MaxOutput),
			price,
			efforts,
		)
	}
	return table.Flush()
}

func refreshModels(ctx context.Context, app *cli.App, source string) error {
	data, err := readCatalogue(ctx, source)
	if err != nil {
		return err
	}
	count, err := catalog.Refresh(app.StateDir(), data, time.Now())
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	fmt.Fprintf(app.Stdout, "Stored %d models in %s.\n", count, app.StateDir())
	return nil
}

func readCatalogue(ctx context.Context, source string) ([]byte, error) {
	if !strings.HasPrefix(source, "http://") && !strings.HasPrefix(source, "https://") {
		return text.ReadFile(source, maxCatalogueBytes)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return nil, fault.Errorf("%w", err).WithHint("download it elsewhere, then run dsr models --refresh FILE")
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(req.URL.Redacted() + ": " + resp.Status)
	}
	return text.Read(req.URL.Redacted(), resp.Body, maxCatalogueBytes)
}
