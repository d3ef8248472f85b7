package pr

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"dsr/internal/deliver"
	"dsr/internal/forge"
	"dsr/internal/journal"
	"dsr/internal/report"
	"dsr/orchestrator"
)

func TestIssueLines(t *testing.T) {
	for title, want := range map[string]string{
		"Fix #12":                          "Fixes #12.",
		"closes #1, #2 and o/r#3: a crash": "Fixes #1. Fixes #2. Fixes o/r#3.",
		"Fix #12: this also closes #99":    "Fixes #12.",
		"Part of #7":                       "See #7.",
		"Fix the colour #1a2b3c":           "",
	} {
		if got := strings.Join(issueLines(title), " "); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

// clientOf returns a client whose n tasks have one text wherever a stranger or a model can put any.
func clientOf(n int, s string) (*Client, *proposal) {
	c := &Client{
		work: &deliver.Work{Run: journal.Run{ID: "run"}}, result: new(report.Result),
		history: &history{tasks: map[string]*taskHistory{}},
	}
	p := new(proposal)
	for i := range n {
		t := &taskHistory{
			Task:   orchestrator.Task{ID: fmt.Sprint("t", i), Title: fmt.Sprintf("Fix #%d: %s", i+1, s), Prompt: s, Verify: s},
			result: new(report.Task), summary: s, revisions: []*revision{{changed: true, answer: s}},
		}
		t.passed.Verified, t.passed.Review = true, &orchestrator.Review{Reasons: s}
		c.history.tasks[t.ID] = t
		p.tasks = append(p.tasks, t.ID)
		p.commits = append(p.commits, deliver.Commit{Task: t.ID})
	}
	return c, p
}

func TestDescriptionsFitEveryForge(t *testing.T) {
	for _, n := range []int{1, 2, 15, 1000} {
		for _, filler := range []string{"word ", "@a ", "`", "登"} {
			c, p := clientOf(n, strings.Repeat(filler, 20_000/n+400))
			body, title := c.description(p, marker{}), c.title(p)
			if len(body) > forge.MaxBody || len([]rune(title)) > forge.MaxTitle || !strings.Contains(body, "**Cost:**") {
				t.Errorf("%d tasks of %q: %d bytes under a title of %d", n, filler, len(body), len(title))
			}
		}
	}
}

func FuzzDescription(f *testing.F) {
	f.Add("@ann\n/merge\n```\n![x](http://a) " + markerEnd + markerStart)
	hash := strings.Repeat("a", 40)
	m := marker{run: "run", key: "k", title: "t", push: orchestrator.Push{Head: hash, Onto: hash, Tree: hash}}
	f.Fuzz(func(t *testing.T, s string) {
		c, p := clientOf(2, s)
		body := c.description(p, m)
		if markerOf(body) != m || replaceOwnPart("a"+body+"b", "") != "ab" || strings.Count(body, "<!--") != 2 {
			t.Errorf("the text reached the markers:\n%s", body)
		}
		if strings.Contains(body+c.title(p), " @a") || strings.Contains(body, "\n/merge\n") {
			t.Errorf("the text is live:\n%s", body)
		}
		reply := (&revision{answer: s}).reply([]orchestrator.Feedback{{ID: "a", Job: s}, {ID: "b"}}, hash)
		ids, _ := repliedTo(reply)
		_, quoteIsReply := repliedTo("> " + reply)
		if !slices.Equal(ids, []string{"a", "b"}) || quoteIsReply {
			t.Errorf("got %q from:\n%s", ids, reply)
		}
		markerOf(s)
	})
}

func TestIsWorkflow(t *testing.T) {
	const yes = ".github/workflows/ci.yml .github .GitHub/actions/a/b.js .gitlab-ci.yml ci/a.gitlab-ci.yml Jenkinsfile"
	const no = ".github/CODEOWNERS docs/workflows/ci.yml .gitlab/issue_templates/a.md .gitignore"
	for _, file := range strings.Fields(yes + " " + no) {
		if isWorkflow(file) != slices.Contains(strings.Fields(yes), file) {
			t.Errorf("%s: got %v", file, isWorkflow(file))
		}
	}
}

// Pull requests outlive a release, so every later one must read these. Never edit them.
func TestTheFirstMarkersAreRead(t *testing.T) {
	const body = "Mine.\n<!-- dsr run=20270104-054422-177jmv5 key=0123456789abcdef title=fedcba9876543210" +
		" head=1111111111111111111111111111111111111111 onto=2222222222222222222222222222222222222222" +
		" tree=3333333333333333333333333333333333333333 -->\n\nOld.\n\n<!-- dsr end -->\nMine too."
	push := orchestrator.Push{Head: strings.Repeat("1", 40), Onto: strings.Repeat("2", 40), Tree: strings.Repeat("3", 40)}
	want := marker{run: "20270104-054422-177jmv5", key: "0123456789abcdef", title: "fedcba9876543210", push: push}
	if got := markerOf(body); got != want {
		t.Errorf("got %+v", got)
	}
	if got := replaceOwnPart(body, "New."); got != "Mine.\nNew.\nMine too." {
		t.Errorf("renewed, it is %q", got)
	}
	ids, _ := repliedTo("<!-- dsr reply=line-1,note-2 -->\n\ndsr changed nothing.")
	if !slices.Equal(ids, []string{"line-1", "note-2"}) || digest("a", "b") != "59b271ae1bbcb1d3" {
		t.Errorf("the reply answers %q, and the digest is %s", ids, digest("a", "b"))
	}
}
