package main

import (
	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/ladder"
)

type evalOptions struct {
	from   string
	catch  float64
	output cli.Output
}

func newEvalCommand(app *cli.App) *cobra.Command {
	var opts evalOptions
	cmd := &cobra.Command{
		Use:     "eval",
		Short:   "Propose tiers from what each route solved, and at what cost",
		Example: `  dsr eval --from outcomes.jsonl --catch 0.5`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !(opts.catch >= 0 && opts.catch <= 1) {
				return fault.Errorf("--catch is %g, but must be a share from 0 to 1", opts.catch).
					WithHint("for 70%%, write --catch 0.7")
			}
			return proposeFrom(cmd.Context(), app, &opts)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.from, "from", "", "propose from the outcomes in `FILE` alone; - is stdin")
	flags.Float64Var(&opts.catch, "catch", ladder.DefaultCatch, "the `SHARE` of wrong work that your checks catch")
	flags.BoolVar(&opts.output.JSON, "json", false, "print the result as one JSON document")
	_ = cmd.MarkFlagRequired("from") // It fails only for an unknown flag.
	return cmd
}
