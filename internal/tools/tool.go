// Package tools holds the tools that agents call.
//
// [New] makes a tool of a function, and [Builtin] returns the file and shell tools.
package tools

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"
)

// Tool is something that a model can call.
type Tool struct {
	Name, Description string
	// Schema describes the arguments to the model.
	Schema json.RawMessage
	// Accepts, which [New] sets, also has the arguments that are taken but not offered.
	Accepts *jsonschema.Schema
	// ReadOnly tools change nothing, so they may run together and be run again.
	ReadOnly bool
	// Unknown marks the stand-in for a name that no tool has, which only says so.
	Unknown bool
	Run     func(ctx context.Context, arguments json.RawMessage) Result
}

// Result is a tool's answer, written for the model. A bad call is a failed
// Result that the model can recover from.
type Result struct {
	Text   string
	Failed bool
	// Whole is the text before it was cut to Text. The agent keeps it in a file.
	Whole string
	// Refusal, if set, tells the user what was refused and which flag allows it.
	Refusal string
	// Refused names what that was, where dsr acts on it.
	Refused string
	// Final ends the agent's run with success, and with Answer as its answer.
	Final  bool
	Answer string
	// Err, if set, stops the agent: the fault is not one that a model can fix.
	Err error
}

// Failf returns a failed result.
func Failf(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}
