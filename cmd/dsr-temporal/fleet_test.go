package main

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/temporalproto"

	"dsr/internal/report"
	"dsr/internal/scripted"
	"dsr/internal/testenv"
	"dsr/orchestrator"
)

var update = flag.Bool("update", false, "rewrite the history that package fleet replays")

// The batch has dependencies, a repair, an escalation and a conflict.
const (
	featureTasks = `
- {id: library, prompt: write the library, verify: test -f lib.txt -a -f uncommitted.txt}
- {id: consumer, needs: library, prompt: write its user, verify: test -f user.txt}
- {id: stubborn, prompt: make the check pass, tier: easy,
   verify: 'test -f honest.txt || { echo honest is missing; false; }'}
- {prompt: "append {{item}}", each: [x, y]}
`
	featureScript = `
usage: {input: 1000, output: 100}
conversations:
  - match: write its user
    turns:
      - {expect: The library is in lib.txt, calls: [{bash: {command: cp lib.txt user.txt}}]}
      - {hold: user, text: Done.}
  - match: write the library
    turns: [{calls: [{write: {path: lib.txt, content: lib}}]}, {text: The library is in lib.txt.}]
  - match: make the check pass
    effort: low
    turns: [{calls: [{bash: {command: touch junk}}]}, {text: Done.}, {expect: honest is missing, text: It is fine.}]
  - {match: make the check pass, turns: [{calls: [{write: {path: honest.txt, content: x}}]}, {text: Done.}]}
  - match: append x
    turns: [{calls: [{bash: {command: echo x >> list.txt; sort -o list.txt list.txt}}]}, {text: Done.},
      {calls: [{bash: {command: "grep '^[xy]' list.txt | sort -o list.txt"}}]}, {text: Settled.}]
  - match: append y
    turns: [{calls: [{bash: {command: echo y >> list.txt; sort -o list.txt list.txt}}]}, {text: Done.},
      {calls: [{bash: {command: "grep '^[xy]' list.txt | sort -o list.txt"}}]}, {text: Settled.}]
`
	heldMatch = "write its user"
)

var local struct {
	once   sync.Once
	tree   string
	result report.Result
}

// newFeatureCluster returns a cluster for the batch, whose local result is then known.
func newFeatureCluster(t *testing.T, s *server) *cluster {
	local.once.Do(func() {
		r := newCluster(t, s, featureScript, featureTasks)
		r.model.Release("user")
		r.sh("local", "touch uncommitted.txt")
		local.result = r.dsr("local", "batch", r.path("tasks.yaml"), "--json").exits(0).result()
		local.tree = r.sh("local", "git rev-parse "+local.result.Branch+"^{tree}")
	})
	r := newCluster(t, s, featureScript, featureTasks)
	r.sh("submitter", "touch uncommitted.txt")
	return r
}

// outline is what a fleet's result has in common with a local one.
func outline(result report.Result) (lines []string) {
	for _, task := range result.Tasks[:3] {
		lines = append(lines,
			fmt.Sprint(task.ID, task.Status, task.Tier, task.Answer, task.Files, task.Usage.InputTokens))
		for _, attempt := range task.Attempts {
			lines = append(lines, fmt.Sprint(attempt.Tier, attempt.Status, attempt.Cause, attempt.Repairs, attempt.Turns))
		}
	}
	return append(lines, fmt.Sprint(result.Status, result.Usage.InputTokens))
}

func verified(result report.Result) (ids []string) {
	for _, task := range result.Tasks {
		if task.Verified {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

func TestTwoWorkersGiveTheResultOfALocalRun(t *testing.T) {
	t.Parallel()
	r := newFeatureCluster(t, sharedServer(t))
	r.model.Release("user")
	one, two := r.worker("one", "-j", "1"), r.worker("two", "-j", "1")
	result := r.submit("--junit", r.path("junit.xml")).exits(0).result()
	r.checkBranch("submitter", result, local.tree)
	if got, want := outline(result), outline(local.result); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	// Only a local run can tell which checks need the uncommitted file.
	if here, there := verified(local.result), verified(result); !slices.Equal(here, []string{"consumer", "stubborn"}) ||
		len(there) > 0 {
		t.Errorf("a local run verified %q, and the fleet %q", here, there)
	}
	r.sh("submitter", `grep -q 'tests="5"' `+r.path("junit.xml")+"; test ! -e lib.txt")
	if shown := r.dsr("submitter", "show", "--json").exits(0).result(); !slices.Equal(outline(shown), outline(result)) {
		t.Errorf("dsr show gives %q", outline(shown))
	}
	r.sh("submitter", "git log "+result.Branch+" | grep -q 'Checked with:'") // only the task's own events say so
	r.dsr("submitter", "apply").exits(0)
	r.sh("submitter", "test -f user.txt")
	r.temporal("submitter", "attach").exits(2).says("is over")

	one.signal(syscall.SIGTERM).exits(0).says("joined a run")
	two.signal(syscall.SIGINT).exits(0).says("joined a run")
	if left := r.sh("one", "git for-each-ref refs/dsr; ls ~/.local/state/dsr/fleet"); left != "" {
		t.Errorf("a worker left %s", left)
	}
}

func TestAKilledWorkersTaskGoesToAnother(t *testing.T) {
	t.Parallel()
	r := newFeatureCluster(t, sharedServer(t))
	doomed := r.worker("one")
	run := r.submit("--lost-after", "10s", "--budget", "50")
	r.awaitRequest(heldMatch, 2, 1)
	doomed.kill()
	r.worker("two")
	r.model.Release("user")
	result := run.exits(0).says("its worker was lost").result()
	r.checkBranch("submitter", result, local.tree)
	if got := result.Tasks[1].Usage.InputTokens; got != 3000 {
		t.Errorf("the task used %d tokens; its lost request and its two others make 3000", got)
	}
	if *update {
		saveHistory(r, result.Run)
	}
}

func saveHistory(r *cluster, run string) {
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(r.server.histories(r, run)[0])
	ok(r, err)
	data = regexp.MustCompile(`"(identity|name)": ?"[^"]*(@|:[0-9a-f]{8}-)[^"]*"`).ReplaceAll(data,
		[]byte(`"$1":"worker"`))
	data = regexp.MustCompile(`\{"eventId"`).ReplaceAll(data, []byte("\n$0"))
	ok(r, os.WriteFile(filepath.Join(testenv.Root(), "internal/fleet/testdata/history.json"), append(data, '\n'), 0o644))
}

func TestAStoppedWorkersTaskGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	r := newFeatureCluster(t, sharedServer(t))
	leaving := r.worker("one")
	run := r.submit("--lost-after", "15s") // Temporal may hand it a turn as it leaves
	r.awaitRequest(heldMatch, 2, 1)
	leaving.signal(syscall.SIGTERM).exits(0)
	r.model.Release("user")
	r.worker("two")
	r.checkBranch("submitter", run.exits(0).result(), local.tree)
	if n := r.asked(heldMatch, 1); n != 1 {
		t.Errorf("its first reply was paid for %d times", n)
	}
}

func TestAKilledSubmitterAttachesAgain(t *testing.T) {
	t.Parallel()
	r := newFeatureCluster(t, sharedServer(t))
	r.worker("one")
	r.worker("two")
	run := r.submit()
	await(t, "a merge", func() bool {
		return slices.ContainsFunc(r.events("submitter"),
			func(e orchestrator.Event) bool { return e.Kind == orchestrator.KindMerged })
	})
	run.kill()
	r.dsr("submitter", "resume").exits(2).says("dsr-temporal attach")
	r.model.Release("user")
	result := r.temporal("submitter", "attach", "--json", "--apply").exits(0).result()
	r.checkBranch("submitter", result, local.tree)
	r.sh("submitter", "test -f user.txt")
	shown := r.dsr("submitter", "show", "--json").exits(0).result()
	if want := outline(local.result); !slices.Equal(outline(result), want) || !slices.Equal(outline(shown), want) {
		t.Errorf("got %q\nand %q\nwant %q", outline(result), outline(shown), want)
	}
	if got := verified(result); !slices.Equal(got, []string{"library", "consumer", "stubborn"}) {
		t.Errorf("applied to the checkout that they were checked with, only %q are verified", got)
	}
}

func TestAnotherCloneCanAttach(t *testing.T) {
	t.Parallel()
	r := newFeatureCluster(t, sharedServer(t))
	r.model.Release("user")
	run := r.submit()
	await(t, "the run", func() bool { return len(r.events("submitter")) > 0 })
	run.says("no worker serves").kill()
	r.worker("one")
	result := r.temporal("keyless", "attach", r.events("submitter")[0].Run.ID, "--json").exits(0).result()
	r.checkBranch("keyless", result, local.tree)
}

func TestARunOutlivesItsServer(t *testing.T) {
	t.Parallel()
	s := newServer(t, "--db-filename", filepath.Join(t.TempDir(), "temporal.db"))
	t.Cleanup(s.stop)
	r := newFeatureCluster(t, s)
	r.worker("one")
	r.worker("two")
	run := r.submit("--lost-after", "6s")
	r.awaitRequest(heldMatch, 2, 1)
	s.stop()
	r.model.Release("user")
	s.start(t)
	r.checkBranch("submitter", run.exits(0).result(), local.tree)
}

func TestASignalCancelsTheRunAndKeepsItsWork(t *testing.T) {
	t.Parallel()
	r := newFeatureCluster(t, sharedServer(t))
	r.worker("one")
	run := r.submit("--lost-after", "15s") // a worker hears of the signal within a sixth of this
	r.awaitRequest(heldMatch, 2, 1)
	result := run.signal(syscall.SIGINT).exits(130).result()
	if task := result.Tasks[1]; result.Status != orchestrator.Cancelled || task.Status != orchestrator.Cancelled ||
		task.Ref == "" {
		t.Fatalf("the run is %s, and the task %+v", result.Status, task)
	}
	r.sh("submitter", "git cat-file -e "+result.Tasks[1].Ref+":user.txt")

	r.model.Release("user")
	r.checkBranch("submitter", r.resume().exits(0).result(), local.tree)
	if n := r.asked(heldMatch, 1); n != 1 {
		t.Errorf("its first reply was paid for %d times", n)
	}
}

func TestASignalEndsARunThatNoWorkerServes(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), manyScript, many(2, ""))
	run := r.submit()
	await(t, "the run", func() bool { return len(r.events("submitter")) > 0 })
	if result := run.signal(syscall.SIGTERM).exits(143).result(); result.Tasks[1].Status != orchestrator.Cancelled {
		t.Errorf("the task is %s", result.Tasks[1].Status)
	}
}

func TestARunSaysThatItWaitsForAWorkerThatHasGone(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), manyScript, many(1, ""))
	gone := r.worker("one")
	r.submit().exits(0)
	gone.kill() // Temporal goes on listing it.
	run := r.submit()
	await(t, "a word", func() bool { return strings.Contains(run.stderr(), "the run waits for dsr-temporal worker") })
	r.worker("two")
	run.exits(0).says(r.queue)
}

func TestAWorkflowEndedByForceSaysWhyAndCanBeResumed(t *testing.T) {
	t.Parallel()
	r := newFeatureCluster(t, sharedServer(t))
	late := r.worker("one")
	run := r.submit("--lost-after", "1h") // so that the worker does not hear of it
	r.awaitRequest(heldMatch, 2, 1)
	latest, _ := r.latestRun("submitter")
	ok(t, r.server.client.TerminateWorkflow(t.Context(), latest.ID, "", "an operator's reason"))
	if result := run.exits(1).says("workflow was ended: an " +
		"operator's reason").result(); result.Status != orchestrator.Cancelled {
		t.Errorf("the run is %s", result.Status)
	}
	late.signal(syscall.SIGTERM).exits(0) // what it pushes now must not stay on the remote
	r.model.Release("user")
	r.checkBranch("submitter", r.resume().exits(0).result(), local.tree)
}

func TestARoundKeepsItsTimesThoughAnotherEndsFirst(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), `
conversations:
  - {match: slow, turns: [{hold: slow, text: Done.}]}
  - {match: quick, turns: [{hold: quick, text: Done.}]}`, "[slow, quick]")
	r.worker("one")
	run := r.submit()
	r.awaitRequest("slow", 1, 1)
	begun := time.Now()
	r.model.Release("quick")
	await(t, "the quick task", func() bool {
		return slices.ContainsFunc(r.events("submitter"),
			func(e orchestrator.Event) bool { return e.Kind == orchestrator.KindDone })
	})
	r.model.Release("slow")
	result := run.exits(0).result()
	if started := result.Tasks[0].Attempts[0].Started; started.After(begun) {
		t.Errorf("the attempt is said to start %v after its request", started.Sub(begun))
	}
	if whole := result.Ended.Sub(result.Started).Seconds(); math.Abs(result.Seconds-whole) > 0.002 {
		t.Errorf("a run of %vs is said to take %vs", whole, result.Seconds)
	}
}

func TestFailFastStopsTheOtherTasks(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), `
conversations:
  - {match: wait, turns: [{hold: never}]}
  - {match: quit, turns: [{hold: quit, calls: [{give_up: {reason: it is impossible}}]}]}`,
		"[{id: a, prompt: wait}, {id: b, prompt: quit, escalate: false}, {id: c, prompt: wait, needs: b}]")
	r.worker("one")
	run := r.submit("--fail-fast", "--lost-after", "6s")
	r.awaitRequest("wait", 1, 1)
	r.model.Release("quit")
	tasks := run.exits(1).says("it is impossible").result().Tasks
	if got := fmt.Sprint(tasks[0].Cause, " ", tasks[1].Cause, " ", tasks[2].Cause); got != "failFast gaveUp needs" {
		t.Errorf("the causes are %s", got)
	}
}

func TestChecksSpreadOverWorkersStillGuardTheMergedTree(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), `
conversations:
  - {match: make one, turns: [{calls: [{write: {path: one.txt, content: x}}]}, {text: Done.}]}
  - {match: make two, turns: [{calls: [{write: {path: two.txt, content: x}}]}, {text: Done.},
      {expect: task "one" does not pass, text: It is fine.}]}`, `
- {id: one, prompt: make one, verify: '! test -f two.txt'}
- {id: two, prompt: make two, needs: one, verify: test -f two.txt}`)
	r.worker("one")
	r.worker("two")
	result := r.submit().exits(1).says(`once its changes to two.txt are merged, the check of task "one" does ` +
		`not pass`).result()
	if files := r.sh("submitter", "git diff --name-only HEAD "+result.Branch); files != "one.txt" ||
		result.Tasks[1].Cause != orchestrator.CauseMerged {
		t.Errorf("the branch has %q, and the task is %+v", files, result.Tasks[1])
	}

}

// With these prices a reply costs a cent, and may cost five.
const (
	prices      = "models: {deepseek/deepseek-flash: {maxOutput: 500, price: {input: 0, cached: 0, output: 100}}}\n"
	replyCost   = 0.01
	spendScript = `
usage: {input: 1000, output: 100}
conversations:
  - {match: doomed, turns: [{hold: doomed, text: Done.}]}
  - match: long
    turns: [{calls: [{bash: {command: echo >> long.txt; wc -l long.txt}}], times: 9}, {expect: 9 long.txt, text: Done.}]
  - {match: make file, turns: [{text: Done.}]}`
)

func (r *cluster) pricedWorker(machine string) *process {
	ok(r, os.WriteFile(r.path("prices.yaml"), []byte(prices), 0o600))
	return r.worker(machine, "--config", r.path("prices.yaml"))
}

func TestTheBudgetHoldsAcrossWorkers(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), spendScript, many(20, "expect: answer"))
	r.pricedWorker("one")
	r.pricedWorker("two")
	result := r.submit("--budget", "0.12").exits(4).says("budget of $0.12").result()
	// It stops only when what is left can't pay for the shortest reply, of 256 tokens.
	if spent := float64(len(r.model.Requests())) * replyCost; math.Abs(spent-0.10) > 1e-9 ||
		math.Abs(result.Usage.CostUSD-spent) > 1e-9 {
		t.Errorf("spent $%v, and reported $%v", spent, result.Usage.CostUSD)
	}
}

func TestATaskThatOutgrowsItsShareGetsMore(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), spendScript, "- long\n"+many(5, "expect: answer"))
	r.pricedWorker("one")
	r.pricedWorker("two")
	result := r.submit("--budget", "0.21").exits(0).result()
	if n := len(r.model.Requests()); n != 15 || len(result.Tasks[0].Attempts) != 1 {
		t.Errorf("%d requests, not 15, and attempts %+v", n, result.Tasks[0].Attempts)
	}
	if slices.ContainsFunc(r.model.Requests(), func(q *scripted.Request) bool { return q.MaxTokens != 500 }) {
		t.Error("a reply was shortened, though the run could pay for all of it")
	}
}

func TestAKilledWorkersRequestCountsAsSpent(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), spendScript, "- doomed")
	doomed := r.pricedWorker("one")
	run := r.submit("--budget", "0.07", "--lost-after", "3s")
	r.awaitRequest("doomed", 1, 1)
	doomed.kill()
	r.model.Release("doomed")
	r.pricedWorker("two")
	first := run.exits(4).result()
	resumed := r.resume("--config", r.path("prices.yaml")).exits(4).result()
	for _, usage := range []orchestrator.Usage{first.Usage, resumed.Usage} {
		if math.Abs(usage.CostUSD-0.05) > 1e-9 || !usage.Estimated {
			t.Errorf("the usage is %+v; want the request once, as an estimate", usage)
		}
	}
	if r.asked("doomed", 1) != 1 {
		t.Error("two cents were left, and another request was sent")
	}
}

func TestAKilledWorkersRequestCountsWithoutABudgetToo(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), spendScript, "- doomed")
	doomed := r.pricedWorker("one")
	run := r.submit("--lost-after", "3s")
	r.awaitRequest("doomed", 1, 1)
	doomed.kill()
	r.model.Release("doomed")
	r.pricedWorker("two")
	usage := run.exits(0).result().Usage
	if math.Abs(usage.CostUSD-0.05-replyCost) > 1e-9 || !usage.Estimated {
		t.Errorf("the usage is %+v; want an estimate of the lost request, and the reply", usage)
	}
}

func TestHistoryHoldsNoWordsAndContinuesAsNew(t *testing.T) {
	t.Parallel()
	key := scripted.Key("deepseek")
	r := newCluster(t, sharedServer(t), `
conversations:
  - {match: confidential, turns: [{calls: [{write: {path: confidential.txt, content: x}}]},
      {text: "confidential `+key+`", times: 2}]}`+
		strings.TrimPrefix(manyScript, "\nconversations:"),
		"- {id: confidential, prompt: confidential, escalate: false, verify: echo confidential; false}\n"+many(18, ""))
	r.worker("one")
	result := r.submit("-j", "1").exits(1).result()
	if n := r.sh("submitter", "git rev-list --count HEAD.."+result.Branch); n != "18" {
		t.Errorf("%s commits, not 18", n)
	}
	histories := r.server.histories(t, result.Run)
	if len(histories) < 2 {
		t.Error("the workflow never continued as new")
	}
	for _, h := range histories {
		data, err := h.Marshal()
		ok(t, err)
		if found := regexp.MustCompile("confidential|make.file|" + key).Find(data); found != nil {
			t.Errorf("the history holds %q", found)
		}
	}
	pushed := r.sh("", "git -C remote.git cat-file --batch-all-objects --batch")
	if strings.Contains(pushed, key) || !strings.Contains(pushed, "confidential") {
		t.Error("the remote should get the transcript, and not the key")
	}
}

func TestARouteThatFailsOnAWorkerIsExitThree(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), "conversations: [{match: ask, turns: [{faults: [{status: 401, times: -1}]}]}]",
		"- ask")
	r.worker("one")
	if task := r.submit().exits(3).result().Tasks[0]; task.Cause != orchestrator.CauseRoute {
		t.Errorf("the task is %+v", task)
	}
}

func TestRestrictionsReachTheWorkersAndNoneIsLoosened(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), `
conversations:
  - {match: look, turns: [{calls: [{bash: {command: "cat $TOML; touch made; ls"}}]}, {text: Done.}]}`,
		"- {prompt: look, tools: [read, bash, grep, glob, write]}")
	r.sh("one", "echo '# the-api-key' > ../temporal.toml")
	worker := r.command("one", r.dsrTemporal(), "worker", "--queue", r.queue, "--tools", "read,bash,glob,write", "--env",
		"TOML")
	worker.Env = append(worker.Env, "TEMPORAL_CONFIG_FILE="+r.path("one", "temporal.toml"),
		"TOML="+r.path("one", "temporal.toml"))
	r.start(worker)
	result := r.submit("-C", "sub", "-j", "500", "--read-only", "--tools", "read,bash,grep,write", "-m",
		"deepseek/deepseek-v4-pro", "--effort", "max").exits(0).result()
	q := r.model.Requests()[1]
	if got := fmt.Sprint(q.Model, " ", q.Effort, q.Tools,
		result.Tasks[0].Files); got != "deepseek-v4-pro max[read bash give_up] []" {
		t.Errorf("got %s", got)
	}
	if got := fmt.Sprint(r.events("submitter")[0].Run.Flags); strings.Contains(got, "500") ||
		!strings.Contains(got, "--read-only") {
		t.Errorf("dsr resume would keep %s", got)
	}
	if output := q.Messages[len(q.Messages)-1].Text; strings.Contains(output, "the-api-key") ||
		!strings.Contains(output, "keep") {
		t.Errorf("the command should run in sub/, and not read Temporal's settings: %s", output)
	}
}

func TestSetupHasTheNetworkOnlyIfTheWorkerAllows(t *testing.T) {
	t.Parallel()
	curl := testenv.Need(t, "curl")
	r := newCluster(t, sharedServer(t), manyScript, "")
	ok(t, os.WriteFile(r.path("tasks.yaml"),
		[]byte(many(1, fmt.Sprintf("setup: %s -sS -o /dev/null %s", curl, r.model.URL("deepseek/models")))), 0o600))
	strict := r.worker("one")
	r.submit().exits(1).says("--setup-network")
	strict.signal(syscall.SIGTERM).exits(0)
	r.worker("one", "--setup-network")
	r.submit().exits(0)
}

func TestWhatCannotWorkIsRefusedBeforeAnythingIsSent(t *testing.T) {
	t.Parallel()
	r := newCluster(t, sharedServer(t), manyScript, many(1, ""))
	r.submit("--allow-network").exits(2).says("belongs to each worker")
	r.submit("--workspace", "shared").exits(2).says("workers share no files")
	r.submit("-j", "5000").exits(2).says("at most 1500")
	r.submit("--remote", "nowhere").exits(2).says("can't use the git remote nowhere")
	const token = "t0ken-in-the-URL-123456"
	remote := strings.Replace(r.model.URL("none.git"), "//", "//user:"+token+"@", 1)
	if refused := r.submit("--remote", remote).exits(2); strings.Contains(refused.stderr()+refused.stdout.String(),
		token) {
		t.Error("the remote's token is shown")
	}
	r.temporal("keyless", "worker").exits(2).says("API_KEY")
	r.temporal("one", "worker", "--remote", "nowhere").exits(2).says("can't use the git remote nowhere")
	r.temporal("submitter", "attach", "unknown").exits(2).says("can't find run unknown")
	r.worker("one")
	r.submit("-m", "deepseek/unheard-of", "--budget", "1").exits(2).says("the price of deepseek/unheard-of is unknown")
	r.sh("submitter", "echo DB_PASSWORD=pw-12345678 > .env")
	r.submit("--verify", "! grep pw-12345678 a").exits(2).says("holds a secret")
	r.sh("submitter", "echo '*.bin filter=lfs' > sub/.gitattributes")
	r.submit().exits(2).says("Git LFS")
	left := r.sh("submitter", "git for-each-ref refs/dsr; git ls-remote origin 'refs/dsr/*'; ls ~/.local/state/dsr/runs")
	if n := r.asked("make file", 1); n > 0 || left != "" {
		t.Errorf("%d requests were sent, and this is left: %s", n, left)
	}
}
