// Package worker is the seam between a task and whoever does its work.
//
// A [Worker] opens a [Session] for an agent, which is told something and answers.
// Package loop is dsr's own agent loop.
package worker

import (
	"context"

	"dsr/internal/agent"
	"dsr/internal/profile"
	"dsr/internal/sandbox"
	"dsr/internal/tools"
	"dsr/internal/workspace"
	"dsr/orchestrator"
	"dsr/scoring"
	"dsr/tiers"
)

// Worker does the work of agents. It keeps nothing between rounds: all that
// it knows of a conversation is in the events that it is given.
type Worker interface {
	// Open starts or takes up an agent's conversation. For a new one it records [orchestrator.KindAttempt].
	Open(context.Context, Assignment) (Session, error)
}

// Assignment is one agent's part in one round. Root agents and children get the same.
type Assignment struct {
	Profile profile.Profile
	Rung    tiers.Rung
	Site    workspace.Site
	// Cell is where the round's agents run commands and reach files.
	Cell *sandbox.Cell
	// Tools are offered besides the worker's own, if the agent's rights allow them.
	Tools []tools.Tool
	// Budgets all pay for every request.
	Budgets []agent.Budget
	// Past holds the events of the conversation to go on with, from its attempt on. It is empty for a new one.
	Past []orchestrator.Event
	// Record records an event of this agent's. It is safe for concurrent use.
	Record func(orchestrator.Event)
}

// Session is an open conversation.
type Session interface {
	// Tell adds a message, and records it as one from [orchestrator.User].
	Tell(Message) error
	// Answer has the agent go on from wherever the conversation stands, until it answers.
	// Its error is an [*orchestrator.Failure] that names why it did not.
	Answer(context.Context) (string, error)
	// Close ends whatever the session started.
	Close() error
}

// Message is something that an agent is told.
type Message struct {
	// Words are the user's own, and may name a skill. They are empty when only dsr speaks.
	Words string
	// Notes are dsr's, and follow the words.
	Notes []string
	// Mode, if set, is the agent's mode from this message on.
	Mode scoring.Mode
}

// Note returns a message from dsr alone.
func Note(text string) Message { return Message{Notes: []string{text}} }
