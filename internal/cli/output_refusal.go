package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/secret"
	"dsr/internal/yamlfile"
	"dsr/orchestrator"
)

// reportRefusal returns err. If that kept a run from starting, it first writes the
// results that were asked for, so that a script finds no empty pipe, and no passing
// report from an earlier run.
func (o *Output) reportRefusal(cmd *cobra.Command, err error) error {
	if _, reported := errors.AsType[*Exit](err); err == nil || reported {
		return err
	}
	masker := secret.NewMasker(secret.FromEnv()...)
	finished := orchestrator.Event{
		V:        orchestrator.EventVersion,
		Seq:      1,
		Time:     time.Now(),
		Kind:     orchestrator.KindFinished,
		Status:   orchestrator.Failed,
		ExitCode: new(orchestrator.ExitUsage),
		Failure: &orchestrator.Failure{
			Cause:   report.CauseUsage,
			Message: masker.Mask(yamlfile.WithoutQuotes(fault.Text(err))),
		},
	}
	if interrupt, ok := errors.AsType[Interrupt](context.Cause(cmd.Context())); ok {
		finished.Status, *finished.ExitCode = orchestrator.Cancelled, interrupt.ExitCode()
		finished.Failure.Cause = orchestrator.CauseInterrupted
	}
	run := report.New()
	run.Apply(finished)
	result := run.Final()
	result.Command = cmd.Name()

	// Whatever can't be written, err is the thing to fix first.
	files := Output{JUnit: ifNamed(o.JUnit, ".xml"), HTML: ifNamed(o.HTML, ".html")}
	_ = files.writeFiles(result, journal.Run{}, func(string) *secret.Masker { return masker })
	if o.Events {
		_ = render.WriteJSONLine(cmd.OutOrStdout(), finished)
	} else if o.JSON {
		_ = render.WriteJSON(cmd.OutOrStdout(), result)
	}
	return err
}

// ifNamed returns path if it has a report's ending. In a command that is wrong,
// the flag may have swallowed the task, or the name of a file to keep.
func ifNamed(path, ending string) string {
	if !strings.HasSuffix(path, ending) {
		return ""
	}
	return path
}
