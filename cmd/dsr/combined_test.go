package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"dsr/internal/report"
	"dsr/internal/scripted"
	"dsr/internal/testenv"
	"dsr/internal/testenv/combined"
	"dsr/orchestrator"
)

// combinedLab is a lab that is ready for the batch of package combined.
type combinedLab struct {
	*testenv.Lab
	t     *testing.T
	tasks string
}

func newCombinedLab(t *testing.T) combinedLab {
	script, err := scripted.Parse([]byte(combined.Model))
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(repeatingCutOffCalls(scripted.New(script)))
	t.Cleanup(server.Close)
	lab := testenv.NewLab(t)
	lab.Env = append(lab.Env, "DEEPSEEK_API_KEY="+scripted.Key("deepseek"))
	if err := combined.WriteConfig(filepath.Join(lab.Home, ".config"), server.URL); err != nil {
		t.Fatal(err)
	}
	lab.Run("sh", "-ec", combined.Start)
	return combinedLab{lab, t, lab.Write("tasks.yaml", combined.Tasks)}
}

// repeatingCutOffCalls hides from a script each call whose outcome is unknown, so
// that it makes the call again, as a model would.
func repeatingCutOffCalls(script http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // dsr was killed
		}
		messages := gjson.GetBytes(body, "messages")
		var kept []string
		for _, message := range messages.Array() {
			kept = append(kept, message.Raw)
			if message.Get("role").Str == "tool" && strings.Contains(message.Get("content").Str, "outcome is unknown") {
				kept = kept[:len(kept)-2]
			}
		}
		shown := strings.Replace(string(body), messages.Raw, "["+strings.Join(kept, ",")+"]", 1)
		r.Body = io.NopCloser(strings.NewReader(shown))
		script.ServeHTTP(w, r)
	}
}

// check requires that the latest run has a branch of some files, and that all its tasks are verified or dropped.
func (l combinedLab) check(want string) (result report.Result) {
	l.t.Helper()
	shown := l.Run("dsr", "show", "--json")
	if err := json.Unmarshal([]byte(shown), &result); err != nil {
		l.t.Fatal(err)
	}
	if got := l.Run("sh", "-ec", combined.Describe(result.Branch)+"; git status --porcelain"); got != want {
		l.t.Fatalf("the branch holds\n%swant\n%s", got, want)
	}
	for _, task := range result.Tasks {
		if !task.Verified && task.Cause != orchestrator.CauseDropped || result.Status != orchestrator.Passed {
			l.t.Fatalf("the run is %s, and task %s is %+v", result.Status, task.ID, task)
		}
	}
	return result
}

func TestShardsOfTheCombinedBatchAreMergedDroppedRebasedAndExported(t *testing.T) {
	t.Parallel()
	l := newCombinedLab(t)
	one := l.Write("1.json", l.Run("dsr", "batch", l.tasks, "--shard", "1/2", "--budget", "50", "--json"))
	two := l.Write("2.json", l.Run("dsr", "batch", l.tasks, "--shard", "2/2", "--budget", "50", "--json"))
	l.Run("dsr", "merge", l.tasks, one, two)
	l.check(combined.Merged)
	l.Run("dsr", "drop", "--task", "a")
	l.check(combined.Dropped)

	file := filepath.Join(l.Dir, "run.dsr")
	l.Run("dsr", "export", "-o", file)
	l.Run("git", "clone", "-q", "--no-local", "--single-branch", ".", "../laptop")
	l.Repo, l.Env = filepath.Join(l.Dir, "laptop"), append(l.Env, "XDG_STATE_HOME="+filepath.Join(l.Dir, "state"))
	l.Run("dsr", "import", file)
	l.check(combined.Dropped)
	l.Run("sh", "-ec", combined.MoveOn)
	l.Run("dsr", "rebase")
	l.check(combined.Rebased)
}
