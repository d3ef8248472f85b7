package agent

import (
	"fmt"
	"slices"
	"testing"

	"dsr/internal/llm"
	"dsr/internal/tools"
	"dsr/orchestrator"
)

func TestCallsRunInOrderUntilTheModelAnswers(t *testing.T) {
	r := newRig(t, calls(`bash {"command":"a"}`, `bash {"command":"b"}`), calls("nonesuch {}"), says("Done."))
	r.add("bash", tools.Result{Text: "fine"})
	r.answers("Done.")
	equal(t, r.ran, `bash {"command":"a"}`, `bash {"command":"b"}`)
	equal(t, r.told("fine"), 1)
	equal(t, r.told("no tool"), 2)
}

func TestAFinalResultEndsTheRun(t *testing.T) {
	r := newRig(t, calls("verdict {}", "bash {}"), says("More."))
	r.add("verdict", tools.Result{Text: "Recorded.", Final: true, Answer: "approved"})
	r.add("bash", tools.Result{})
	r.answers("approved")
	r.resume()
	r.answers("approved")
	equal(t, r.ran, "verdict {}")
	equal(t, []string{r.Conversation.endedBy}, "verdict")

	r.Tell("Go on.")
	r.answers("More.")
	equal(t, []string{r.Conversation.endedBy}, "")
}

func TestGivingUpIsNeverSuccess(t *testing.T) {
	for _, reply := range []llm.Reply{
		calls(`give_up {"reason":"no"}`), calls(`give_up {"why`), calls("verdict {}", "give_up {}"),
	} {
		r := newRig(t, reply, says("Done."))
		r.add("verdict", tools.Result{Final: true})
		r.fails(orchestrator.CauseGaveUp, 1)
	}
}

func TestACallThatAKillCutOffIsNotRunAgain(t *testing.T) {
	r := newRig(t, calls("bash {}"), says("Done."))
	r.add("bash", tools.Result{})
	r.answers("Done.")
	begun := slices.IndexFunc(r.events, func(e orchestrator.Event) bool { return e.Kind == orchestrator.KindCall })
	r.events = r.events[:begun+1]
	r.resume()
	r.answers("Done.")
	equal(t, r.ran, "bash {}")
	equal(t, r.told("was interrupted"), 2)
}

func TestTheCallsOfACutReplyNeverRun(t *testing.T) {
	cut := calls(`bash {"command":"rm -r /tm"}`)
	cut.Cut = true
	r := newRig(t, cut)
	r.add("bash", tools.Result{})
	r.fails(orchestrator.CauseStuck, 3)
	equal(t, r.ran)
}

func TestRepeatsAreWarnedOfAndThenStopped(t *testing.T) {
	r := newRig(t, calls(`bash {"command":"grep sleep log"}`))
	r.add("bash", tools.Result{Text: "the same"})
	r.fails(orchestrator.CauseStuck, 6)
	equal(t, r.told("same result"), 3, 4, 5)
}

func TestPollingIsNotBeingStuck(t *testing.T) {
	for _, loop := range [][]llm.Reply{
		{calls(`bash {"command":"sleep 5; cat status"}`)},
		{calls(`bash {"command":"cd a\nsleep 0.5"}`), calls(`bash {"command":"cat status"}`)},
	} {
		r := newRig(t, append(slices.Repeat(loop, 20), says("It ended."))...)
		r.add("bash", tools.Result{Text: "running"})
		r.answers("It ended.")
		equal(t, r.told("same result"))
	}
}

func TestTheAgentIsWarnedOnceBeforeItsLastTurns(t *testing.T) {
	for maxTurns, warnedAt := range map[int][]int{1: nil, 2: {1}, 3: {1}, 10: {8}, 100: {95}} {
		r := newRig(t)
		r.script = func(n int, _ llm.Request) (llm.Reply, error) { return calls(fmt.Sprint("bash ", n)), nil }
		r.MaxTurns = maxTurns
		r.fails(orchestrator.CauseTurns, maxTurns)
		equal(t, r.told("Turns left"), warnedAt...)
	}
}

func TestAnEmptyReplyIsAskedToGoOnOnce(t *testing.T) {
	r := newRig(t, calls("bash {}"), says(" \n"))
	r.fails(orchestrator.CauseTurns, 3)
	equal(t, r.told("was empty"), 2)

	newRig(t, calls("bash {}"), says(""), says("Done.")).answers("Done.")
}

func TestACallLeftAsTextIsAskedForOnce(t *testing.T) {
	for _, text := range []string{
		`<tool_call>{"name": "bash"}</tool_call>`,
		"Let me look.\n\n<｜DSML｜function_calls>\n<｜DSML｜invoke name=\"bash\">",
		"Let me look. <｜｜DSML｜｜ calls><｜｜DSML｜｜ invoke name=\"bash\"></｜｜DSML｜｜ calls>",
		"I will run `ls`.<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>bash\n```json\n{}\n```<｜tool▁calls▁end｜>",
		"Next:\n<function=bash>\n<parameter=command>ls</parameter>\n</function>\nThat lists them.",
		`Sure. [TOOL_CALLS]bash[ARGS]{"command": "ls"}`,
		"On it. <|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_end|>",
		"Now.\n<minimax:tool_call>\n<invoke name=\"bash\">",
	} {
		r := newRig(t, says(text))
		r.fails(orchestrator.CauseStuck, 2)
		equal(t, r.told("real tool call"), 1)

		newRig(t, says(text), calls("bash {}"), says("Done.")).answers("Done.")
	}
}

func TestAnAnswerMayQuoteMarkup(t *testing.T) {
	for _, text := range []string{
		"The parser now handles <tool_call> and <｜DSML｜ tags.",
		"It prints `<tool_call>{}</tool_call>`",
		"As in:\n```xml\n<tool_call>\n{}\n</tool_call>\n```",
		"As in:\n\n    <tool_call>{}</tool_call>",
		"It said:\n> <function=bash></function>",
		`{"sample": "<tool_call>{}</tool_call>"}`,
	} {
		newRig(t, says(text)).answers(text)
	}
}
