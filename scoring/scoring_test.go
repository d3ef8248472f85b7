package scoring

import (
	"math"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var methods = []string{Learned, Signals}

func tierOf(score float64) string {
	switch {
	case score >= hardScore:
		return "hard"
	case score <= easyScore:
		return "easy"
	}
	return "medium"
}

func TestBothMethodsAgreeOnTiers(t *testing.T) {
	for _, method := range methods {
		scorer := New(Options{Method: method})
		for text, want := range map[string]string{
			"rename this variable":                               "easy",
			"重命名这个变量":                                            "easy",
			"refactor auth":                                      "medium",
			"refactor the auth module and audit security":        "hard",
			"重构认证模块并审计安全性":                                       "hard",
			"fix the thread safety bug in the information cache": "medium hard",
		} {
			if got := scorer.Score(text); !strings.Contains(want, tierOf(got.Score)) {
				t.Errorf("%s: %q is %v %v, want %s", method, text, got.Score, got.Why, want)
			}
		}
	}
}

func TestBothMethodsAgreeOnModes(t *testing.T) {
	for want, texts := range map[Mode][]string{
		Spec: {"fix the crash in the login handler", "修复登录页面的崩溃问题", "Hi! Please fix the build.",
			"the export fails on empty files"},
		React: {"build a new snake game web page from scratch", "你好，帮我写一个贪吃蛇游戏", "hello, create a page that lists errors"},
		Weak: {"Task 1: BENCH turns=20 delay_ms=0", "look at the thing", "what does this function do?", "run the tests",
			"帮我看看这个", "重命名这个变量", "continue", "update the thing", "change it", "42", "привет мир"},
		None: {"hello", "你好", "Hi there, how are you?", "thanks!", "您好！在吗？", "👋", "", " \n"},
	} {
		for _, method := range methods {
			for _, text := range texts {
				if got := New(Options{Method: method}).Score(text); got.Mode != want || len(got.ModeWhy) == 0 {
					t.Errorf("%s: %q is %s %v, want %s", method, text, got.Mode, got.ModeWhy, want)
				}
			}
		}
	}
}

func TestAnUnclearTaskGetsNoPersona(t *testing.T) {
	for text, wrong := range map[string]Mode{
		"Add a nil check before closing the body":          React,
		"Add missing lock around the map":                  React,
		"Allow an empty path without panicking":            React,
		"Create the folder first, or the write fails":      React,
		"Add a --retry flag for uploads that fail":         Spec,
		"Add an error page for missing documents":          Spec,
		"Support custom error messages in the form helper": Spec,
	} {
		if got := New(Options{}).Score(text); got.Mode == wrong {
			t.Errorf("%q is %s %v", text, got.Mode, got.ModeWhy)
		}
	}
}

func TestSignalPoints(t *testing.T) {
	pad := func(text string, length int) string { return text + strings.Repeat("的", length-len(text)) }
	scorer := New(Options{Method: Signals, Hard: []string{"C++", "Ledger Entry", "账本", "typo", " "},
		Easy: []string{"audit"}})
	for text, want := range map[string]float64{
		"Refactoring, MIGRATED, debugs, race-conditions": 4,
		"refactor, refactor and refactor":                1,
		"summarise the comments":                         -3,
		"the auditorium's information is a commentary":   -1,
		"call refactor_helper in security.go":            -1,
		"合并发布脚本":                                         -1,
		"请ｒｅｆａｃｔｏｒ这个分布式模块":                               2,
		"port the ledger entries to c++ 和账本":             3,
		"typo":                1,
		"audit":               -2,
		pad("", 120):          -1,
		pad("", 121):          0,
		pad("", 799):          0,
		pad("", 800):          1,
		pad("", 1999):         1,
		pad("refactor", 2000): 3,
	} {
		if got := scorer.Score(text); got.Score != want {
			t.Errorf("%.60q scores %v %v, want %v", text, got.Score, got.Why, want)
		}
	}
}

func TestOwnWordsMoveALearnedScore(t *testing.T) {
	plain, own := New(Options{}), New(Options{Hard: []string{"ledger"}, Easy: []string{"横幅"}})
	for text, points := range map[string]float64{"add a total to the ledgers": 1, "fix the ledger typo": 1, "实现首页横幅": -1} {
		before, after := plain.Score(text), own.Score(text)
		if math.Abs(after.Score-before.Score-points) > 0.011 || len(after.Why) != len(before.Why)+1 {
			t.Errorf("%q went from %v to %v %v, want a move of %v", text, before.Score, after.Score, after.Why, points)
		}
	}
	if got := New(Options{Easy: []string{"migration"}}).Score("add a migration for the " +
		"new column"); got.Score >= hardScore {
		t.Errorf("a word that the user calls easy still makes a task hard: %v", got.Why)
	}
}

func TestWhatAClauseActsOnDecides(t *testing.T) {
	background := strings.Repeat(" The distributed store has a security audit, a consensus protocol and a migration plan.",
		30)
	for text, want := range map[string]string{
		"fix the typo in the deadlock guide":                             "easy",
		"fix the deadlock in the typo checker":                           "hard",
		"fix typos in the security and audit modules":                    "easy",
		"rename the helper and fix the race condition":                   "hard",
		"rename the helper, but don't refactor or migrate":               "easy",
		"in the consensus code, change qourum to quorum":                 "easy",
		"add a comment explaining the race condition":                    "easy",
		"protect the comments from XSS":                                  "medium hard",
		"add CSRF protection to comments":                                "medium hard",
		"renaming a file while it syncs corrupts the index":              "hard",
		"rename the column with zero downtime":                           "medium hard",
		"translate this C library to Rust":                               "hard",
		"修复并发模块注释里的错别字":                                                  "easy",
		"修复重命名文件时的死锁":                                                    "hard",
		"Fix the typo in the title." + background:                        "easy medium",
		"Fix the deadlock in the store." + background:                    "hard",
		background + " Please fix the typo in the title.":                "easy medium",
		background + " Find and fix the deadlock.":                       "hard",
		"The migration is done. All that's left is to bump the version.": "easy medium",
		"安全审计通过了，迁移也做完了。现在把版本号改成 2.0.1。":                                 "easy medium",
		"it's not a simple rename, the whole schema has to be migrated":  "hard",
		"服务跑几天就卡死了，帮我查一下原因":                                              "hard",
		"fix the ABA bug":        "medium hard",
		"version 1.9.0 -> 1.9.1": "easy",
	} {
		if got := New(Options{}).Score(text); !strings.Contains(want, tierOf(got.Score)) {
			t.Errorf("%.70q is %v %v, want %s", text, got.Score, got.Why, want)
		}
	}
}

func TestPlainTasksSurviveAnySubject(t *testing.T) {
	subjects := []string{"distributed lock", "security audit", "encryption", "migration", "consensus", "concurrent cache",
		"typo", "rename", "changelog", "comment"}
	places := []string{"module", "service", "tool", "plugin"}
	openers := []string{"", "please ", "Hi, can you ", "Task 3: "}
	random, scorer := rand.New(rand.NewPCG(1, 2)), New(Options{})
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 1000 {
		where := " in the " + pick(subjects...) + " " + pick(places...)
		slight := pick(openers...) + pick("fix a typo", "rename a variable", "bump the version", "fix the indentation") +
			where
		if got := scorer.Score(slight); got.Score >= hardScore {
			t.Fatalf("%q is hard: %v", slight, got.Why)
		}
		serious := pick(openers...) +
			pick("fix the deadlock", "find the memory leak", "patch the SQL injection", "redesign the locking") + where
		if got := scorer.Score(serious); got.Score <= easyScore {
			t.Fatalf("%q is easy: %v", serious, got.Why)
		}
	}
}

func TestReasonsSayWhyAndLeaveOutNoise(t *testing.T) {
	points := regexp.MustCompile(` [+-][\d.]+$`)
	for text, want := range map[string][]string{
		"fix the deadlock in the worker pool": {"plainly hard (deadlock)", "fixes tend to be small (fix)"},
		"fix the typo":                        {"light work (typo)", "fixes tend to be small (fix)"},
		"hi, share the work":                  nil,
	} {
		var got []string
		for _, why := range New(Options{}).Score(text).Why {
			got = append(got, points.ReplaceAllString(why, ""))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAGreetingLeavesAScoreAlone(t *testing.T) {
	scorer := New(Options{})
	for _, task := range []string{"add a health check endpoint", "the upload fails on empty files", "给订单列表加上分页"} {
		for _, greeting := range []string{"Hi! ", "hello, could you please ", "你好，帮我"} {
			if got, want := scorer.Score(greeting+task), scorer.Score(task); got.Score != want.Score || got.Mode != want.Mode {
				t.Errorf("%q: got %+v, want %+v", greeting+task, got, want)
			}
		}
	}
}

func TestReasonsRepeatNoUnknownWord(t *testing.T) {
	for _, text := range []string{"use the key sk_live_hunter2x for billing", `change "hunter2x" to "other"`,
		"Hunter2x fails\n\n" + strings.Repeat("with hunter2x ", 60)} {
		if got := New(Options{}).Score(text); strings.Contains(strings.Join(slices.Concat(got.Why, got.ModeWhy), " "),
			"hunter2x") {
			t.Errorf("%.50q gives the reasons %v %v", text, got.Why, got.ModeWhy)
		}
	}
}

func TestAccentsScoreAlikeHoweverEncoded(t *testing.T) {
	scorer := New(Options{Method: Signals, Hard: []string{"s\u00e9curit\u00e9"}})
	if got := scorer.Score("la se\u0301curite\u0301"); got.Score != 1 {
		t.Errorf("got %v %v", got.Score, got.Why)
	}
}

func TestComplex(t *testing.T) {
	for _, method := range methods {
		for text, want := range map[string]bool{"look at the thing": false, "think about the architecture": true,
			"summarize this file": false} {
			if got := New(Options{Method: method}).Score(text); got.Complex != want {
				t.Errorf("%s: %q: Complex is %v", method, text, got.Complex)
			}
		}
	}
}

func TestScorerIsSafeToShare(t *testing.T) {
	const text = "refactor the 分布式 ledger, then fix the typo"
	scorer, want := New(Options{Hard: []string{"ledger"}}), New(Options{Hard: []string{"ledger"}}).Score(text)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got := scorer.Score(text); !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	group.Wait()
}

func FuzzScore(f *testing.F) {
	for _, seed := range []string{"fix the typo", "把“a”改成“b”，并修复死锁", "and and\n- a\n```\nx```", "\"", "a-b/c.d://e++",
		"\xff\xe4", "don't", "x and"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, method := range methods {
			scorer := New(Options{Method: method, Hard: []string{text[:len(text)/3]}})
			got := scorer.Score(text)
			if math.IsNaN(got.Score) || got.Why == nil || !slices.Contains([]Mode{Spec, React, Weak, None}, got.Mode) {
				t.Fatalf("%s: got %+v", method, got)
			}
			if saved := scorer.Score("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n"); !reflect.DeepEqual(got,
				saved) {
				t.Fatalf("%s: got %+v, but %+v with a BOM and CRLF", method, got, saved)
			}
		}
	})
}

func BenchmarkScore(b *testing.B) {
	const line = "refactor the auth module and audit security"
	for _, tt := range []struct{ name, text string }{
		{"line", line},
		{"chinese", "修复高并发下登录页面的崩溃问题，并补充单元测试"},
		{"4KB", strings.Repeat(line+".\n", 100)},
		{"400KB", strings.Repeat(line+".\n", 10000)},
	} {
		b.Run(tt.name, func(b *testing.B) {
			scorer := New(Options{})
			b.SetBytes(int64(len(tt.text)))
			b.ReportAllocs()
			for b.Loop() {
				scorer.Score(tt.text)
			}
		})
	}
}

// BenchmarkFirstUse measures what the first score of a process adds.
func BenchmarkFirstUse(b *testing.B) {
	for b.Loop() {
		parseLexicon(lexiconText)
	}
}
