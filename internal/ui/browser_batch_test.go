package ui

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod"

	"dsr/internal/scripted"
	"dsr/internal/testenv"
)

const (
	batchTasks = `
- {id: first, tier: easy, prompt: first job, verify: "true"}
- {id: second, tier: easy, prompt: second job, verify: "true", needs: [first]}
- {id: third, tier: easy, prompt: third job, verify: "true", needs: [second]}
`
	batchScript = `
conversations:
  - match: first job
    turns:
      - calls: [write: {path: first.html, content: "<i>new</i>\n"}]
        hold: saved
      - text: Add a page
      - expect: "--make it bold"
        calls: [write: {path: first.html, content: "<b>new</b>\n"}]
      - text: Make the page bold
  - match: second job
    turns:
      - calls: [bash: {command: "seq 90000 >a.lock; mkdir 'a b'; echo x >'a b/c.txt'; mv old.txt new.txt"}]
      - text: "<h1>two</h1>"
  - match: third job
    turns:
      - calls: [write: {path: third.txt, content: "3\n"}]
      - text: Add a number
`
)

// startPage runs dsr ui in a lab, and returns its address.
func startPage(t *testing.T, lab *testenv.Lab, dsr string, flags ...string) string {
	cmd := lab.Command(dsr, append([]string{"ui", "--no-open"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		must(t, cmd.Process.Signal(os.Interrupt))
		must(t, cmd.Wait())
	})
	url, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(url)
}

func batchIsSteeredAndLookedOver(t *testing.T, browser *rod.Browser) {
	dsr := filepath.Join(t.TempDir(), "dsr")
	if out, err := exec.Command("go", "build", "-o", dsr, "dsr/cmd/dsr").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	script, err := scripted.Parse([]byte(batchScript))
	must(t, err)
	model := scripted.Start(script)
	defer model.Close()
	lab := testenv.NewLab(t)
	lab.Env = append(lab.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"))
	must(t, scripted.WriteConfig(filepath.Join(lab.Home, ".config"), model.URL("")))
	lab.Write("repo/old.txt", "This file will be renamed.\n")
	lab.Commit()
	html := filepath.Join(lab.Dir, "report.html")
	batch := lab.Command(dsr, "batch", lab.Write("tasks.yaml", batchTasks), "--html", html)
	batch.Stderr = t.Output()
	must(t, batch.Start())

	url := startPage(t, lab, dsr, "--budget", "2", "--effort", "high")
	b := openTab(t, browser, url)
	b.click("a.run")
	b.click("[data-task=first]")
	b.see(".panel", "deepseek/deepseek-flash (low)")
	b.until(`parseFloat(document.querySelector('.row .time').textContent) >= 1`) // Its clock runs while it waits.

	settings := openTab(t, browser, url+"#/routing")
	settings.choose("tiers.easy.reasoningEffort", "max")
	settings.save()
	model.Release("saved")
	must(t, batch.Wait())

	b.MustActivate()
	b.see(".run-head", "3 passed")
	lookOver(b, lab)
	var efforts []string
	for _, request := range model.Requests() {
		efforts = append(efforts, request.Effort)
	}
	got := strings.Join(efforts, " ")
	if got != "low low max max max max high high" {
		t.Errorf("the efforts sent were %s", got)
	}

	report := openTab(t, browser, "file://"+html+"#/tasks/second/diff")
	report.see(".files", "3 files")
	report.see(".commands code", " --task second")
}

// lookOver reads the second task, drops it, has the first changed, and applies that.
func lookOver(b tab, lab *testenv.Lab) {
	b.click("[data-task=second]")
	b.see(".panel", "<h1>two</h1>")
	b.click("[data-tab=diff]")
	b.see(".files", "3 files")
	files := b.texts(".files button")
	if files != "a b/c.txtadded+1 −0|a.lockaddedcut+90000 −0|old.txt → new.txtrenamed+0 −0" {
		b.t.Errorf("the files are %s", files)
	}
	b.click("#drop")
	b.see("footer", "go too: third")
	b.click("#confirm")
	b.see("footer", "Dropped.")
	b.see("[data-task=third]", "dropped")

	b.click("[data-task=first]")
	b.see(`.diff .added[data-new="1"]`, "+<i>new</i>")
	b.click("#change")
	b.see(".budget", "may spend up to $2.00")
	b.fill("message", "--make it bold")
	b.click("#confirm")
	b.see("footer", "The change passed.")
	b.see(".diff .added", "+<b>new</b>")
	b.click("#apply")
	b.see("footer", "Applied: first.html")
	status := lab.Run("git", "status", "--short")
	if status != "?? first.html\n" || readFile(b.t, filepath.Join(lab.Repo, "first.html")) != "<b>new</b>\n" {
		b.t.Errorf("the checkout has\n%s", status)
	}
}
