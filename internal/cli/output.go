package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"dsr/internal/fault"
	"dsr/internal/journal"
	"dsr/internal/live"
	"dsr/internal/render"
	"dsr/internal/report"
	"dsr/internal/text"
	"dsr/internal/trace"
	"dsr/orchestrator"
)

// Output holds the flags that choose how a run is shown and reported.
type Output struct {
	JSON, Events   bool
	JUnit, HTML    string
	Quiet, Verbose bool
	// Outcomes names the file that keeps what an evaluation measured.
	Outcomes string
	// Published says that the work goes to pull requests, and so not into the checkout.
	Published bool

	flags *pflag.FlagSet // of the whole command
}

// AddFlags adds the flags of a command that runs tasks. They hold for a run that
// is refused too, so cmd must have its RunE by now.
func (o *Output) AddFlags(cmd *cobra.Command) {
	o.AddResultFlags(cmd)
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return o.reportRefusal(cmd, run(cmd, args)) }
	cmd.Flags().BoolVar(&o.Events, "events", false, "print each event as a line of JSON")
	o.AddProgressFlags(cmd)
}

// AddProgressFlags adds those of the flags that say how much is shown meanwhile.
func (o *Output) AddProgressFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	o.flags = flags
	flags.BoolVarP(&o.Quiet, "quiet", "q", false, "show no progress, only the result, warnings and what failed")
	flags.BoolVarP(&o.Verbose, "verbose", "v", false, "show every step and reply")
}

// AddResultFlags adds those of the flags that apply to a finished run.
func (o *Output) AddResultFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.JSON, "json", false, "print the result as one JSON document")
	flags.StringVar(&o.JUnit, "junit", "", "write a JUnit report to `FILE`")
	flags.StringVar(&o.HTML, "html", "", "write a self-contained HTML report to `FILE`")
}

// AddOutcomesFlag adds the flag that only an evaluation has a use for.
func (o *Output) AddOutcomesFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&o.Outcomes, "outcomes", "o", "", "keep an evaluation's outcomes in `FILE`")
}

// Check finds flags that conflict and files that can't be written, so that no
// run is paid for and then left unreported.
func (o *Output) Check() error {
	switch {
	case o.JSON && o.Events:
		return fault.Errorf("--json and --events both want stdout").
			WithHint("keep --events, then get the document from dsr show --json")
	case o.Quiet && o.Verbose:
		return fault.Errorf("--quiet and --verbose conflict").WithHint("give one of them")
	case o.JUnit != "" && o.HTML != "" && filepath.Clean(o.JUnit) == filepath.Clean(o.HTML):
		return fault.Errorf("--junit and --html name the same file").WithHint("give each its own")
	}
	return errors.Join(
		checkReportFile("--junit", o.JUnit), checkReportFile("--html", o.HTML), checkReportFile("-o", o.Outcomes))
}

// View shows one run and then reports it. Call its methods one at a time.
type View struct {
	output   *Output
	app      *App
	run      *report.Run
	watchers []watcher
	events   *live.Spool // nil without --events
	// wantsJSON says that the run's first task has a schema.
	wantsJSON    bool
	printsAnswer bool
	eventsErr    error
}

// A watcher follows a run for someone other than the reader of its result.
type watcher interface {
	// Replay takes in an event from before a resume, and Observe a new one.
	Replay(orchestrator.Event)
	Observe(orchestrator.Event)
	Close() error
}

// Open starts to show a run. The caller must close the view.
func (o *Output) Open(app *App) *View {
	v := &View{output: o, app: app, run: report.New()}
	if o.Events {
		v.events = live.NewSpool(app.Stdout, false)
	}
	// Events may well reach the same terminal, through a pipe or not.
	progress := live.Options{Verbose: o.Verbose, Quiet: o.Quiet, Plain: o.Events}
	v.watchers = []watcher{openTracer(app), live.Open(app.Stderr, progress)}
	return v
}

func openTracer(app *App) watcher {
	tracer, err := trace.Open(os.Getenv)
	if err != nil {
		app.Warn("no trace is sent: " + fault.Text(err))
	}
	return tracer
}

// Abandon ends the view of a run that never started, in place of [View.Close].
func (v *View) Abandon() {
	for _, w := range v.watchers {
		_ = w.Close() // Nothing has been written to it.
	}
	if v.events != nil {
		_ = v.events.Close()
	}
}

// Replay takes in an event from before a resume, and shows nothing.
func (v *View) Replay(e orchestrator.Event) {
	v.fold(e)
	for _, w := range v.watchers {
		w.Replay(e)
	}
}

// Observe shows a new event.
func (v *View) Observe(e orchestrator.Event) {
	v.fold(e)
	for _, w := range v.watchers {
		w.Observe(e)
	}
	if v.events != nil && v.eventsErr == nil {
		v.eventsErr = render.WriteJSONLine(v.events, e)
	}
}

func (v *View) fold(e orchestrator.Event) {
	v.run.Apply(e)
	if e.Run != nil {
		v.printsAnswer = e.Run.PrintsAnswer
	}
	// A resume writes the file that was asked for, unless the asking was a stranger's.
	if e.Plan != nil && e.Plan.Evaluation != nil && !e.Run.Imported {
		v.output.Outcomes = e.Plan.Evaluation.Outcomes
	}
	if e.Plan != nil && len(e.Plan.Tasks) > 0 {
		v.wantsJSON = len(e.Plan.Tasks[0].Schema) > 0
	}
}

// Close writes the results. It returns nil if the run passed and all of them
// were written, and otherwise an [*Exit]. Run is zero if there is no journal.
func (v *View) Close(run journal.Run) error {
	result := v.run.Final()
	if run.Dir != "" {
		report.Remember(run, result)
	}
	// Files come first: they must not wait on whoever reads the streams.
	errs := []error{v.output.writeFiles(result, run, v.app.ViewMasker)}
	// Progress, which opened last, gives stderr back first. No watcher's failure spoils the result.
	for _, w := range slices.Backward(v.watchers) {
		if err := w.Close(); err != nil {
			v.app.Warn(err.Error())
		}
	}
	switch {
	case v.events != nil:
		errs = append(errs, onStdout(errors.Join(v.eventsErr, v.events.Close())))
	case !v.output.JSON && v.printsAnswer && len(result.Tasks) == 1:
		errs = append(errs, onStdout(v.writeAnswer(result.Tasks[0])))
		v.summarize(result)
	default:
		errs = append(errs, v.output.writeResult(v.app.Stdout, result))
	}
	err := conclude(v.app, result, errs)
	v.sayHowToApply(result)
	fmt.Fprint(v.app.Stderr, render.Unverified(result, !v.output.Quiet))
	return err
}

func (v *View) sayHowToApply(result *report.Result) {
	applied, _ := v.output.flags.GetBool("apply") // Not every command has the flag.
	if hint := render.HowToApply(result); hint != "" && !applied && !v.output.Published && !v.output.Quiet {
		fmt.Fprintln(v.app.Stderr, "next:", hint)
	}
}

// Report writes a finished run's result as [View.Close] would, always as a table
// unless JSON is asked for, and returns the same kind of error.
func (o *Output) Report(app *App, result *report.Result, run journal.Run) error {
	return conclude(app, result, []error{o.writeFiles(result, run, app.ViewMasker), o.writeResult(app.Stdout, result)})
}

func (o *Output) writeResult(w io.Writer, result *report.Result) error {
	if o.JSON {
		return onStdout(render.WriteJSON(w, result))
	}
	_, err := io.WriteString(w, render.ScreenOf(w).TaskTable(result))
	return onStdout(err)
}

func (v *View) writeAnswer(task *report.Task) error {
	stdout := v.app.Stdout
	if v.wantsJSON {
		if task.Status != orchestrator.Passed || len(task.Output) == 0 {
			return nil
		}
		return render.WriteJSON(stdout, task.Output)
	}
	answer := task.Answer
	if render.ScreenOf(stdout).Terminal {
		answer = text.Plain(answer)
	}
	if onGitHub() && !isFile(stdout) {
		answer = render.Defuse(answer)
	}
	if answer != "" && !strings.HasSuffix(answer, "\n") {
		answer += "\n"
	}
	_, err := io.WriteString(stdout, answer)
	return err
}

// summarize says on stderr what an answer leaves out.
func (v *View) summarize(result *report.Result) {
	if v.output.Quiet {
		return
	}
	summary := render.Spend(result.Usage)
	if files := result.Tasks[0].Files; len(files) > 0 {
		summary = fmt.Sprintf(
			"changed %s: %s\n%s",
			render.Count(len(files), "file"),
			render.Line(strings.Join(files, ", "), 200),
			summary,
		)
	}
	summary = strings.TrimSpace(summary + "\n" + render.Whereabouts(result))
	fmt.Fprintln(v.app.Stderr, render.ScreenOf(v.app.Stderr).Paint(render.Faint, summary))
}

// conclude says what failed, and turns the result into the command's error.
func conclude(app *App, result *report.Result, errs []error) error {
	fmt.Fprint(app.Stderr, render.ScreenOf(app.Stderr).Failures(result))
	if onGitHub() {
		fmt.Fprint(app.Stderr, render.Annotations(result))
	}
	code, err := result.Code(), errors.Join(errs...)
	if err != nil {
		code = max(code, orchestrator.ExitFailed)
	}
	if code == orchestrator.ExitPassed {
		return nil
	}
	return &Exit{code, err}
}

func onStdout(err error) error {
	if err != nil {
		return fault.Errorf("can't write the result: %w", err).WithHint("dsr show prints it again")
	}
	return nil
}

func onGitHub() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

func isFile(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}
