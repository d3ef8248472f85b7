package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/fault"
	"dsr/internal/jsonl"
	"dsr/internal/text"
	"dsr/scoring"
	"dsr/tiers"
)

type scoreOptions struct {
	file        string
	json, jsonl bool
}

func newScoreCommand(app *cli.App) *cobra.Command {
	var opts scoreOptions
	cmd := &cobra.Command{
		Use:   "score TASK...",
		Short: "Show a task's score, tier and mode, and the reasons",
		Long: `Show a task's score, tier and mode, and the reasons. Needs no key and no network.

With --jsonl, each {"id", "text"} line of stdin or of a file gives one
{"id", "tier", "score", "mode"} line.`,
		Example: `  dsr score "fix the deadlock in the worker pool"
  dsr score --json --file issue.md
  dsr score --jsonl < tasks.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return app.Interruptibly(cmd.Context(), func() error { return runScore(app, opts, args) })
		},
	}
	cmd.Flags().StringVar(&opts.file, "file", "", "read the task from `FILE`")
	cmd.Flags().BoolVar(&opts.json, "json", false, "print one JSON document")
	cmd.Flags().BoolVar(&opts.jsonl, "jsonl", false, "score JSON Lines from stdin or a file")
	cmd.MarkFlagsMutuallyExclusive("json", "jsonl")
	return cmd
}

func runScore(app *cli.App, opts scoreOptions, args []string) error {
	cfg, err := app.Config()
	if err != nil {
		return err
	}
	scorer, err := app.Scorer(&cfg.Config)
	if err != nil {
		return err
	}
	if opts.jsonl {
		if opts.file != "" {
			args = append(args, opts.file)
		}
		return scoreLines(app, scorer, cfg.Table(), args)
	}
	task, err := app.ReadTask(args, opts.file)
	if err != nil {
		return err
	}
	result := scorer.Score(task)
	tier := cfg.Table().Tier(result.Score)
	if opts.json {
		return newLineEncoder(app.Stdout).Encode(struct {
			Score       float64      `json:"score"`
			Tier        tiers.Tier   `json:"tier"`
			Mode        scoring.Mode `json:"mode"`
			Method      string       `json:"method"`
			Reasons     []string     `json:"reasons"`
			ModeReasons []string     `json:"modeReasons"`
		}{result.Score, tier, result.Mode, cfg.Scoring.Method, result.Why, result.ModeWhy})
	}
	_, err = fmt.Fprintf(app.Stdout, "score  %v (%s)\ntier   %s\nmode   %s (%s)\n",
		result.Score, listReasons(result.Why), tier, result.Mode, listReasons(result.ModeWhy))
	return err
}

func listReasons(reasons []string) string {
	return cmp.Or(text.Plain(strings.Join(reasons, ", ")), "nothing stands out")
}

func newLineEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

func scoreLines(app *cli.App, scorer *scoring.Scorer, table tiers.Table, files []string) error {
	if len(files) > 1 {
		return fault.Errorf("--jsonl reads one file, or stdin").WithHint("dsr score --jsonl tasks.jsonl")
	}
	name, in, err := app.OpenInput(append(files, "-")[0])
	if err != nil {
		return err
	}
	defer in.Close()
	type task struct {
		ID   json.RawMessage `json:"id"`
		Text *string         `json:"text"`
	}
	out := bufio.NewWriter(app.Stdout)
	encoder := newLineEncoder(out)
	err = jsonl.Read(name, flushFirst{in, out}, func(t task) error {
		if t.Text == nil {
			return fault.Errorf(`no "text"`).WithHint(`write {"id": "a", "text": "fix the typo"}`)
		}
		result := scorer.Score(*t.Text)
		return encoder.Encode(struct {
			ID    json.RawMessage `json:"id"`
			Tier  tiers.Tier      `json:"tier"`
			Score float64         `json:"score"`
			Mode  scoring.Mode    `json:"mode"`
		}{t.ID, table.Tier(result.Score), result.Score, result.Mode})
	})
	return cmp.Or(out.Flush(), err)
}

// flushFirst sends what has been written before it waits for more to read, so
// that a program can hold a conversation with dsr score --jsonl.
type flushFirst struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}
