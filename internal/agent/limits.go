package agent

import (
	"strconv"

	"dsr/orchestrator"
	"dsr/prompts"
)

// How many times in a row something happens before the agent is warned, or stopped.
const (
	warnRepeats = 3
	maxRepeats  = 6
	maxCuts     = 3
	maxMarkups  = 2
	maxEmpties  = 2
)

// limitReached returns why the agent may not take another turn, or nil.
func (a *Agent) limitReached() *orchestrator.Failure {
	p := &a.Conversation.progress
	switch {
	case p.repeats >= maxRepeats:
		return orchestrator.Failf(orchestrator.CauseStuck, "stuck: the same call had the same result %d times", p.repeats)
	case p.inARow(replyCut) >= maxCuts:
		return orchestrator.Failf(orchestrator.CauseStuck, "stuck: the output limit cut %d replies in a row", p.streak)
	case p.inARow(replyMarkup) >= maxMarkups:
		return orchestrator.Failf(orchestrator.CauseStuck, "the reply is a tool call that the server did not parse").
			WithHint("start llama.cpp with --jinja, or vLLM with --enable-auto-tool-choice and a --tool-call-parser")
	case p.inARow(replyEmpty) >= maxEmpties:
		return orchestrator.Failf(orchestrator.CauseTurns, "no answer: the reply was empty, also when asked to go on")
	case p.turns >= a.MaxTurns:
		return orchestrator.Failf(orchestrator.CauseTurns, "no answer within the limit of %d turns (--max-turns)", a.MaxTurns)
	}
	return nil
}

// reminder returns what the model must hear before its next turn, if anything.
func (a *Agent) reminder() string {
	c := a.Conversation
	p, role := &c.progress, c.last().Role
	var aboutReply, aboutTurns string
	switch {
	case role == orchestrator.User:
		return ""
	case role == orchestrator.Tool && p.repeats >= warnRepeats:
		aboutReply = a.Prompts.Text("repeat", "count", strconv.Itoa(p.repeats))
	case role == orchestrator.Assistant && p.lastReply == replyCut:
		aboutReply = a.Prompts.Text("cut")
	case p.lastReply == replyMarkup:
		aboutReply = a.Prompts.Text("markup")
	case p.lastReply == replyEmpty:
		aboutReply = a.Prompts.Text("empty")
	}
	if left := a.MaxTurns - p.turns; left == turnsToWrapUp(a.MaxTurns) {
		aboutTurns = a.Prompts.Text("last-turns", "count", strconv.Itoa(left))
	}
	return prompts.Join(aboutReply, aboutTurns)
}

// turnsToWrapUp returns how many turns an agent has left when it is warned.
func turnsToWrapUp(maxTurns int) int { return min(max(maxTurns/10, 2), 5, maxTurns-1) }
