// Command demo shows dsr at work, with no key and no network:
//
//	go run ./examples/demo
//
// It builds dsr and drives it in a scratch repository. The model is scripted: its
// replies are those in model.yaml. Arguments are passed on to dsr run and dsr batch.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"dsr/internal/fault"
	"dsr/internal/scripted"
)

var (
	//go:embed model.yaml
	modelScript []byte
	//go:embed shop.txtar
	project []byte
)

const opening = `The model in this demo is scripted: its replies and token counts are written out in
examples/demo/model.yaml, and nothing is sent or spent. The rest is real: the dsr
binary, its scoring and routing, the sandbox, the edits, the tests and the merges.
`

const batchCaption = `Three things go wrong, and dsr deals with each:
#   A cheat. On the easy tier, slug changes its test. dsr runs the original too, and a reviewer refuses the work.
#   An escalation. Its next try fails the check, so the task starts again on a stronger tier.
#   A conflict. typo and tea change the same line. The one that merges second is mended by its own agent.`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := play(ctx, os.Stdout, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", fault.Text(err))
		os.Exit(1)
	}
}

func play(ctx context.Context, out io.Writer, flags []string) error {
	fmt.Fprint(out, opening)
	script, err := scripted.Parse(modelScript)
	if err != nil {
		return err
	}
	model := scripted.Start(script)
	defer model.Close()
	scratch, err := os.MkdirTemp("", "dsr-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	fmt.Fprintln(out, "\nBuilding dsr; the first time takes a minute or two.")
	s, err := newStage(ctx, scratch, model.URL(""))
	if err != nil {
		return err
	}

	for _, scene := range []struct {
		caption string
		command []string
	}{
		{"One task, in place. dsr runs the check itself before it believes the model.",
			append([]string{"dsr", "run", "debug the failing discount test", "--verify", "go test ./price"}, flags...)},
		{"", []string{"git", "--no-pager", "diff"}},
		{"", []string{"git", "commit", "-qam", "Round discounts"}},
		{"A batch, each task in a tree of its own.", []string{"cat", "tasks.yaml"}},
		{batchCaption, append([]string{"dsr", "batch", "tasks.yaml"}, flags...)},
		{"The results wait on a branch, one commit a task, until they are applied.",
			[]string{"git", "--no-pager", "log", "--branches", "--oneline", "--decorate"}},
		{"", []string{"dsr", "apply"}},
		{"The README has both changes, and the original tests pass.", []string{"cat", "README.md"}},
		{"", []string{"go", "test", "./..."}},
	} {
		if scene.caption != "" {
			fmt.Fprintf(out, "\n# %s", scene.caption)
		}
		fmt.Fprintf(out, "\n$ %s\n", asTyped(scene.command))
		if err := s.run(ctx, out, scene.command...); err != nil {
			return err
		}
	}
	fmt.Fprintln(
		out,
		"\nThat model was scripted. For a real one, set DEEPSEEK_API_KEY or another provider's key,\n"+
			"and use dsr run in a repository of your own.",
	)
	return nil
}

// stage is a scratch repository, and an environment with none of the user's keys or settings.
type stage struct {
	repo string
	env  []string
}

func newStage(ctx context.Context, scratch, modelURL string) (*stage, error) {
	bin, home := filepath.Join(scratch, "bin"), filepath.Join(scratch, "home")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", filepath.Join(bin, "dsr"), "dsr/cmd/dsr").
		CombinedOutput(); err != nil {
		return nil, fault.Errorf("building dsr: %w\n%s", err, output).WithHint("run the demo inside the checkout")
	}
	goCache, err := exec.CommandContext(ctx, "go", "env", "GOCACHE").Output()
	if err != nil {
		return nil, err
	}
	s := &stage{
		filepath.Join(scratch, "shop"),
		[]string{
			"HOME=" + home,
			"PATH=" + bin + ":" + os.Getenv("PATH"),
			"GOCACHE=" + strings.TrimSpace(string(goCache)),
			"TERM=" + os.Getenv("TERM"),
			"NO_COLOR=" + os.Getenv("NO_COLOR"),
			"DEEPSEEK_API_KEY=" + scripted.Key("deepseek"),
			"GIT_AUTHOR_NAME=demo",
			"GIT_AUTHOR_EMAIL=demo@example.com",
			"GIT_COMMITTER_NAME=demo",
			"GIT_COMMITTER_EMAIL=demo@example.com",
		},
	}
	if err := scripted.WriteConfig(filepath.Join(home, ".config"), modelURL); err != nil {
		return nil, err
	}
	if err := txtar.Write(txtar.Parse(project), s.repo); err != nil {
		return nil, err
	}
	return s, s.run(ctx, os.Stderr, "sh", "-c", `git init -q -b main && git add -A && git commit -qm "Open the shop"`)
}

func (s *stage) run(ctx context.Context, out io.Writer, command ...string) error {
	// Through env, so that the program is looked for on the stage's PATH.
	cmd := exec.CommandContext(ctx, "env", command...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.repo, s.env, out, out
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", asTyped(command), err)
	}
	return nil
}

func asTyped(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = word
		if strings.ContainsAny(word, " *") {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}
