package ui

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"

	"dsr/internal/config"
	"dsr/internal/report"
	"dsr/internal/report/reporttest"
	"dsr/internal/scripted"
	"dsr/internal/testenv"
	"dsr/internal/ui/page"
)

// tab is a page of a real Chromium. Each method waits for what it needs.
type tab struct {
	*rod.Page
	t testing.TB
}

func openBrowser(t testing.TB) *rod.Browser {
	chromium := launcher.New().Bin(testenv.Need(t, "chromium")).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	url, err := chromium.Launch()
	must(t, err)
	browser := rod.New().ControlURL(url)
	must(t, browser.Connect())
	t.Cleanup(func() { _ = browser.Close(); chromium.Cleanup() })
	return browser
}

// openTab fails the test on any script error or breach of the page's policy.
func openTab(t testing.TB, browser *rod.Browser, url string) tab {
	p := browser.WithPanic(func(err any) { t.Helper(); t.Fatal(err) }).MustPage().Timeout(2 * time.Minute)
	p.MustEvalOnNewDocument(`window.faults = [];
		for (const kind of ['error', 'unhandledrejection', 'securitypolicyviolation'])
			addEventListener(kind, (e) => faults.push(kind + ' ' + (e.message ?? e.reason ?? e.violatedDirective)))`)
	p.MustNavigate(url)
	t.Cleanup(func() {
		if faults := p.MustEval(`() => faults.join('\n')`).Str(); faults != "" {
			t.Error(faults)
		}
		p.MustClose()
	})
	return tab{p, t}
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.see(selector, "")
	b.MustElement(selector).MustClick()
}

// see waits until an element holds some text.
func (b tab) see(selector, text string) {
	b.t.Helper()
	const holds = `(selector, text) => [...document.querySelectorAll(selector)].some((e) => e.textContent.includes(text))`
	if err := b.Timeout(time.Minute).Wait(rod.Eval(holds, selector, text)); err != nil {
		b.t.Fatalf("%s never held %q; the page says:\n%s", selector, text, b.MustElement("body").MustText())
	}
}

func (b tab) choose(id, value string) {
	b.t.Helper()
	must(b.t, b.MustElement(fmt.Sprintf("[id=%q]", id)).Select([]string{fmt.Sprintf("[value=%q]", value)}, true, rod.SelectorTypeCSSSector))
}

func (b tab) save() { b.t.Helper(); b.click("#save"); b.see(".savebar", "Saved.") }

func TestInChromium(t *testing.T) {
	browser := openBrowser(t)
	for name, test := range map[string]func(*testing.T, *rod.Browser){
		"a save steers a running batch": saveSteersARunningBatch,
		"model markup stays text":       markupStaysText,
		"routing offers what fits":      routingOffersWhatFits,
		"a policy is saved":             policyIsSaved,
		"a long run by keyboard":        longRunByKeyboard,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

func saveSteersARunningBatch(t *testing.T, browser *rod.Browser) {
	dsr := filepath.Join(t.TempDir(), "dsr")
	if out, err := exec.Command("go", "build", "-o", dsr, "dsr/cmd/dsr").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	model := scripted.Start(scripted.Script{Key: testKey, Conversations: []scripted.Conversation{
		{Match: "first job", Turns: []scripted.Turn{{Text: "one", Hold: "saved"}}},
		{Match: "second job", Turns: []scripted.Turn{
			{Calls: []scripted.Call{{Name: "write", Arguments: `{"path": "new.html", "content": "<i>new</i>\n"}`}}},
			{Text: "<h1>two</h1>"},
		}},
	}})
	defer model.Close()
	s := serve(t, "")
	must(t, scripted.WriteConfig(filepath.Dir(filepath.Dir(config.UserFile())), model.URL("")))
	must(t, exec.Command("git", "init", "-q", s.Dir).Run())
	batch := exec.CommandContext(t.Context(), dsr, "-C", s.Dir, "--state-dir", s.StateDir, "batch", "-")
	batch.Stdin = strings.NewReader("- {id: first, tier: easy, prompt: first job}\n- {id: second, tier: easy, prompt: second job, needs: [first]}\n")
	batch.Stderr = t.Output()
	must(t, batch.Start())

	watching := openTab(t, browser, s.URL())
	watching.click("a.run")
	watching.click("[data-task=first]")
	watching.see(".panel", "deepseek/deepseek-flash (low)")

	settings := openTab(t, browser, s.URL()+"#/routing")
	settings.choose("tiers.easy.reasoningEffort", "max")
	settings.save()
	model.Release("saved")
	must(t, batch.Wait())
	var efforts []string
	for _, request := range model.Requests() {
		efforts = append(efforts, request.Effort)
	}
	if got := strings.Join(efforts, " "); got != "low max max" {
		t.Errorf("the efforts sent were %s", got)
	}

	watching.MustActivate()
	watching.see(".run-head", "2 passed")
	watching.click("[data-task=second]")
	watching.see(".panel", "<h1>two</h1>")
	watching.click("[data-tab=diff]")
	watching.see(".diff .added", "+<i>new</i>")
	watching.click(`a[href="#/stats"]`)
	watching.see(".groups", "100%")
}

func markupStaysText(t *testing.T, browser *rod.Browser) {
	s := serve(t, "")
	run := reporttest.Nasty("nasty").Save(t, s.StateDir)
	result, err := report.Load(run)
	must(t, err)
	var html strings.Builder
	must(t, page.WriteReport(&html, result, run, nil))
	file := filepath.Join(t.TempDir(), "report.html")
	writeFile(t, file, html.String())

	for _, url := range []string{s.URL() + "#/runs/nasty", "file://" + file} {
		b := openTab(t, browser, url)
		b.click("[data-task=a]")
		for view, selector := range map[string]string{"overview": ".body section", "transcript": ".said"} {
			b.click("[data-tab=" + view + "]")
			b.see(selector, `<img src=x onerror="document.title='pwned'"></script><b>bold</b>`)
			if b.MustHas("#app img, .panel a") || b.MustInfo().Title == "pwned" {
				t.Errorf("markup was obeyed in the %s of %s", view, url)
			}
		}
	}
}

func routingOffersWhatFits(t *testing.T, browser *rod.Browser) {
	s := serve(t, "providers:\n  lab: {type: llamacpp, baseURL: 'http://127.0.0.1:1/v1'}\nmodels:\n  lab/qwen: {efforts: [off, high]}\n")
	writeFile(t, filepath.Join(s.Dir, "dsr.yaml"), "hardThreshold: 2\n")
	b := openTab(t, browser, s.URL()+"#/routing")
	b.see(".override", "dsr.yaml:1 overrides this with 2")
	b.choose("tiers.hard.provider", "lab")
	if got := b.MustEval(`() => [...document.getElementById('tiers.hard.reasoningEffort').options].map((o) => o.value).join()`).Str(); got != ",off,high" {
		t.Errorf("efforts offered: %s", got)
	}
	b.click(`[id="tiers.medium.add"]`)
	b.choose("tiers.medium.fallback.0.provider", "lab")
	b.save()
	b.see(".tier-row", "In effect: deepseek/deepseek-flash (high) → lab/qwen (high)")
	b.MustElement("#try").MustInput("refactor the auth module and audit security")
	b.see("#verdict", "lab/qwen (high)")

	b.MustElement("#easyThreshold").MustInput("7")
	b.click("#save")
	b.see(".savebar", "nothing was saved")
	b.click("#language")
	b.see(".savebar", "有未保存的修改")
	b.click("#language")
	b.click(".savebar .quiet")

	b.choose("tiers.hard.provider", "")
	b.choose("tiers.hard.reasoningEffort", "")
	b.save()
	if saved := readFile(t, config.UserFile()); strings.Contains(saved, "hard") {
		t.Errorf("the tier does not inherit again:\n%s", saved)
	}
}

func policyIsSaved(t *testing.T, browser *rod.Browser) {
	s := serve(t, "mcpServers:\n  docs: {command: no-such-program}\n")
	writeFile(t, filepath.Join(s.Dir, ".agents", "skills", "notes", "SKILL.md"), "---\nname: notes\ndescription: Write notes\n---\nWrite.\n")
	b := openTab(t, browser, s.URL()+"#/tools")
	b.see(".item", "failed")
	b.choose("skill:notes", "always")
	b.choose("tool:mcp__docs__*", "disabled")
	b.save()
	cfg, err := config.Load(s.Config)
	must(t, err)
	if cfg.SkillRule("notes").Policy != config.Always || cfg.ToolRule("mcp__docs__search").Policy != config.Disabled {
		t.Error(readFile(t, config.UserFile()))
	}
}

func longRunByKeyboard(t *testing.T, browser *rod.Browser) {
	s := serve(t, "")
	reporttest.Passing("long", 1000).Save(t, s.StateDir)
	b := openTab(t, browser, s.URL()+"#/runs/long")
	b.see(".run-head", "1000")
	b.MustElement("[type=search]").MustInput("task-99")
	b.Keyboard.MustType(input.Tab, input.Tab, input.ArrowDown, input.Enter)
	b.see(".panel h2", "task-990")
	b.Keyboard.MustType(input.Escape, input.ArrowDown, input.Enter)
	b.see(".panel h2", "task-991")
}

// BenchmarkOpenRun times a fresh page up to the frame that shows a run's tasks.
func BenchmarkOpenRun(b *testing.B) {
	browser, s := openBrowser(b), serve(b, "")
	for _, tasks := range []int{1000, 10000} {
		run := reporttest.Passing(fmt.Sprint(tasks, "x"), tasks).Save(b, s.StateDir)
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			tab := openTab(b, browser, "about:blank")
			for b.Loop() {
				tab.MustNavigate("about:blank").MustNavigate(s.URL() + "#/runs/" + run.ID).MustEval(`async () => {
					do await new Promise(requestAnimationFrame); while (!document.querySelector('.row'));
					await new Promise(requestAnimationFrame);
				}`)
			}
		})
	}
}
