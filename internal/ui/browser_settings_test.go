package ui

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-rod/rod"

	"dsr/internal/config"
	"dsr/internal/report/reporttest"
)

func expectSaved(t *testing.T, want string) {
	t.Helper()
	got := readFile(t, config.UserFile())
	if got != want {
		t.Fatalf("the config holds\n%s\nand not\n%s", got, want)
	}
}

func routingShowsWhatASaveGives(t *testing.T, browser *rod.Browser) {
	const lab = "providers:\n  lab: {type: llamacpp, baseURL: 'http://127.0.0.1:1/v1'}\n" +
		"models:\n  lab/qwen: {efforts: [off, high]}\nprovider: openai\n"
	s := serve(t, lab+"tiers:\n  easy: {model: typed-by-hand}\n")
	t.Setenv("OPENAI_API_KEY", testKey)
	t.Setenv("ANTHROPIC_API_KEY", "")
	writeFile(t, filepath.Join(s.Dir, "dsr.yaml"), "hardThreshold: 2\n")
	b := openTab(t, browser, s.URL()+"#/routing")
	b.see(".note", "dsr.yaml:1 overrides this with 2")

	// What "inherit" names is what the preset then gives this tier.
	b.see(byID("tiers.easy.result"), "the model table has no typed-by-hand for openai")
	offered := *b.MustElement(byID("tiers.easy.model")).MustAttribute("placeholder")
	b.fill("tiers.easy.model", "")
	b.save()
	cfg, err := config.Load(s.Config)
	must(t, err)
	if offered != "inherit ("+cfg.Tiers.Easy.Model+")" || cfg.Tiers.Easy.Model == cfg.Model {
		t.Errorf("the page offered to %s, and easy has %s", offered, cfg.Tiers.Easy.Model)
	}

	b.choose("tiers.hard.provider", "lab")
	b.see(byID("tiers.hard.result"), "lab/qwen")
	efforts := b.texts(byID("tiers.hard.reasoningEffort") + " option:not(:first-child)")
	if efforts != "off|high" {
		t.Errorf("efforts offered: %s", efforts)
	}
	b.click(byID("tiers.medium.add"))
	b.choose("tiers.medium.fallback.0.provider", "anthropic")
	b.see(byID("tiers.medium.result"), "anthropic/claude")
	b.see(".savebar", "ANTHROPIC_API_KEY is not set")
	b.see("#save", "Save anyway")
	b.save()
	b.fill("try", "refactor the auth module and audit security")
	b.see("#verdict", "lab/qwen")

	b.resize(390, 800)
	b.until(`[...document.querySelectorAll('html, .result, .note')].every((e) => e.scrollWidth <= e.clientWidth)`)
}

func badThresholdLosesNothing(t *testing.T, browser *rod.Browser) {
	const broken = "hardThreshold: 6\neasyThreshold: 2\n"
	s := serve(t, broken)
	writeFile(t, filepath.Join(s.Dir, "dsr.yaml"), "hardThreshold: 1\n")
	b := openTab(t, browser, s.URL()+"#/routing")
	b.see(".notice", "must be below hardThreshold (1)")
	for _, typed := range []string{"abc", "2,5"} {
		b.fill("hardThreshold", typed)
		b.click("#save")
		b.see(".savebar", "Nothing was saved. “"+typed+"” is not a number")
		expectSaved(t, broken)
	}
	b.click("#discard")
	b.fill("easyThreshold", " ０．５")
	b.save()
	b.fill("easyThreshold", "2")
	b.click("#save")
	b.see(".savebar", "nothing was saved")
	expectSaved(t, "hardThreshold: 6\neasyThreshold: 0.5\n")
	b.click("#discard")
}

func twoTabsKeepEachOthersEdits(t *testing.T, browser *rod.Browser) {
	s := serve(t, "")
	first, second := openTab(t, browser, s.URL()+"#/routing"), openTab(t, browser, s.URL()+"#/routing")
	first.fill("tiers.hard.model", "mine")
	second.choose("tiers.hard.reasoningEffort", "low")
	first.save()
	second.save()
	expectSaved(t, "tiers:\n  hard:\n    model: mine\n    reasoningEffort: low\n")

	first.choose("tiers.hard.reasoningEffort", "high")
	first.click("#save")
	first.see(".savebar", "changed elsewhere: tiers.hard.reasoningEffort = low")
	expectSaved(t, "tiers:\n  hard:\n    model: mine\n    reasoningEffort: low\n")
	first.save()
	expectSaved(t, "tiers:\n  hard:\n    model: mine\n    reasoningEffort: high\n")
}

func editDuringASaveIsKept(t *testing.T, browser *rod.Browser) {
	const servers = "mcpServers:\n  docs: {command: no-such-program}\n"
	s := serve(t, servers)
	skill := filepath.Join(s.Dir, ".agents", "skills", "notes", "SKILL.md")
	writeFile(t, skill, "---\nname: notes\ndescription: Write notes\n---\nWrite.\n")
	b := openTab(t, browser, s.URL()+"#/tools")
	b.see(".item", "failed")
	b.choose("skill:notes", "always")

	s.answering.Lock() // The save waits.
	b.click("#save")
	b.choose("skill:notes", "")
	b.choose("tool:mcp__docs__*", "disabled")
	s.answering.Unlock()
	b.see(".savebar", "Your later changes are not saved yet.")
	expectSaved(t, servers+"skills:\n  notes:\n    policy: always\n")
	b.save()
	expectSaved(t, servers+"tools:\n  mcp__docs__*:\n    policy: disabled\n")
}

func chineseOutlastsARestart(t *testing.T, browser *rod.Browser) {
	s := serve(t, "")
	for _, id := range []string{"a", "b", "c"} {
		reporttest.Passing(id, 30).Save(t, s.StateDir)
	}
	b := openTab(t, browser, s.URL())
	b.click("#theme")
	b.until(`performance.getEntriesByName(location.origin + '/api/preferences').length === 1`)
	b.click("#language")
	b.until(`performance.getEntriesByName(location.origin + '/api/preferences').length === 2`)

	b = openTab(t, browser, start(t, s.Options).URL()+"#/routing")
	b.until(`document.documentElement.dataset.theme === 'dark'`)
	b.fill("easyThreshold", "7")
	b.click("#save")
	b.see(".savebar", "必须低于")
	b.click("#discard")
	b.fill("try", "修复拼写错误")
	b.see("#verdict .chip", "")
	english := regexp.MustCompile(`[a-z]{3,}`).FindString(b.texts("#verdict .chip"))
	if english != "" {
		t.Errorf("a reason says %q", english)
	}
	b.click(`nav a[href="#/stats"]`)
	b.see(".notice", "检查失败时仍会升级")
}

func statsTellTheSaving(t *testing.T, browser *rod.Browser) {
	const lab = "providers: {lab: {type: compatible, baseURL: 'http://127.0.0.1:1'}}\nprovider: lab\nmodel: m\n"
	s := serve(t, lab+"models: {lab/m: {price: {input: 10000, output: 0}}}\n")
	reporttest.Passing("r", 2).Save(t, s.StateDir)
	b := openTab(t, browser, s.URL()+"#/stats")
	b.see(".saving", "Routing saved about $1.50 (75%).")
	writeFile(t, config.UserFile(), strings.ReplaceAll(lab, "model: m", "model: unpriced"))
	b.MustReload()
	b.see(".card", "the hard tier’s price is unknown")
}
