// Package tools holds the tools that agents call.
package tools

import (
	"context"
	"encoding/json"
)

// Tool is something that a model can call.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
	// ReadOnly tools change nothing, so they may run together and be run again.
	ReadOnly bool
	Run      func(ctx context.Context, arguments json.RawMessage) Result
}

// Result is a tool's answer, written for the model. A bad call is a failed
// Result that the model can recover from.
type Result struct {
	Text   string
	Failed bool
	// Refusal, if set, tells the user what was refused and which flag allows it.
	Refusal string
	// Err, if set, stops the agent: the fault is not one that a model can mend.
	Err error
}
