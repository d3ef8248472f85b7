package ui

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/launcher"

	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/internal/report/reporttest"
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
	t.Cleanup(func() {
		_ = browser.Close()
		chromium.Cleanup()
	})
	return browser
}

// openTab fails the test on any script error or breach of the page's policy.
func openTab(t testing.TB, browser *rod.Browser, url string) tab {
	fail := func(err any) {
		t.Helper()
		t.Fatal(err)
	}
	p := browser.WithPanic(fail).MustPage().Timeout(5 * time.Minute)
	p.MustEvalOnNewDocument(`window.faults = [];
		for (const kind of ['error', 'unhandledrejection', 'securitypolicyviolation'])
			addEventListener(kind, (e) => faults.push(kind + ' ' + (e.message ?? e.reason ?? e.violatedDirective)))`)
	p.MustNavigate(url)
	t.Cleanup(func() {
		faults := p.MustEval(`() => faults.join('\n')`).Str()
		if faults != "" {
			t.Error(faults)
		}
		p.MustClose()
	})
	b := tab{p, t}
	b.resize(1280, 800)
	return b
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.see(selector, "")
	b.MustActivate().MustElement(selector).MustClick()
}

// see waits until an element holds some text.
func (b tab) see(selector, text string) {
	b.t.Helper()
	const holds = `(selector, text) =>
		[...document.querySelectorAll(selector)].some((e) => e.textContent.includes(text))`
	if err := b.Timeout(time.Minute).Wait(rod.Eval(holds, selector, text)); err != nil {
		b.t.Fatalf("%s never held %q; the page says:\n%s", selector, text, b.MustElement("body").MustText())
	}
}

// until waits for an expression to hold.
func (b tab) until(expression string) {
	b.t.Helper()
	if err := b.Timeout(time.Minute).Wait(rod.Eval("() => Boolean(" + expression + ")")); err != nil {
		b.t.Fatalf("never true: %s: %v; the page says:\n%s", expression, err, b.MustElement("body").MustText())
	}
}

// texts returns the text of each element, with "|" between.
func (b tab) texts(selector string) string {
	const texts = `(selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent).join('|')`
	return b.MustEval(texts, selector).Str()
}

func (b tab) resize(width, height int) { b.MustSetViewport(width, height, 1, false) }

func (b tab) press(keys ...input.Key) { b.Keyboard.MustType(keys...) }

func byID(id string) string { return fmt.Sprintf("[id=%q]", id) }

func (b tab) choose(id, value string) {
	b.t.Helper()
	option := fmt.Sprintf("[value=%q]", value)
	b.MustActivate()
	b.see(byID(id)+" "+option, "")
	must(b.t, b.MustElement(byID(id)).Select([]string{option}, true, rod.SelectorTypeCSSSector))
}

// fill replaces the text of a field.
func (b tab) fill(id, text string) {
	b.t.Helper()
	b.MustActivate().MustElement(byID(id)).MustSelectAllText().MustInput(text)
}

func (b tab) save() {
	b.t.Helper()
	b.click("#save")
	b.see(".savebar", "Saved.")
}

// reportOf writes the one-file report of a result, and returns its address.
func reportOf(t *testing.T, result *report.Result, run journal.Run) string {
	var html strings.Builder
	must(t, page.WriteReport(&html, result, run, nil))
	file := filepath.Join(t.TempDir(), "report.html")
	writeFile(t, file, html.String())
	return "file://" + file
}

// TestInChromium starts one browser for all of its tests, since a start is slow.
func TestInChromium(t *testing.T) {
	browser := openBrowser(t)
	for name, test := range map[string]func(*testing.T, *rod.Browser){
		"a live batch is steered and looked over": batchIsSteeredAndLookedOver,
		"model markup stays text":                 markupStaysText,
		"a long run by keyboard":                  longRunByKeyboard,
		"every view has an address":               everyViewHasAnAddress,
		"a failure can be read":                   failureCanBeRead,
		"an open run follows a resume":            openRunFollowsAResume,
		"routing shows what a save gives":         routingShowsWhatASaveGives,
		"a bad threshold loses nothing":           badThresholdLosesNothing,
		"two tabs keep each other's edits":        twoTabsKeepEachOthersEdits,
		"an edit during a save is kept":           editDuringASaveIsKept,
		"Chinese outlasts a restart":              chineseOutlastsARestart,
		"evidence and reviews are shown":          findingsAreShown,
		"candidates stand side by side":           candidatesStandSideBySide,
		"an evaluation is charted":                evaluationIsCharted,
		"shards share one clock":                  shardsShareOneClock,
		"stats tell the saving":                   statsTellTheSaving,
	} {
		t.Run(name, func(t *testing.T) { test(t, browser) })
	}
}

// BenchmarkOpenRun times a fresh page up to the frame that shows a run's tasks.
func BenchmarkOpenRun(b *testing.B) {
	browser, s := openBrowser(b), serve(b, "")
	for _, tasks := range []int{1000, 10000} {
		run := reporttest.Passing(fmt.Sprint(tasks, "x"), tasks).Save(b, s.StateDir)
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			tab := openTab(b, browser, s.URL())
			tab.see("nav", "")
			for b.Loop() {
				// A new query makes the browser load the page anew.
				tab.MustNavigate(s.URL() + "&" + rand.Text() + "#/runs/" + run.ID)
				tab.Timeout(20 * time.Second).MustEval(`async () => {
					do await new Promise(requestAnimationFrame); while (!document.querySelector('.row'));
					await new Promise(requestAnimationFrame);
				}`)
			}
		})
	}
}
