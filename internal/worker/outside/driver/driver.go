// Package driver says what dsr needs of each kind of outside agent: how to start
// its program, and how to follow it through one prompt.
package driver

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"dsr/internal/toolname"
	"dsr/orchestrator"
	"dsr/tiers"
)

// A Driver knows one kind of program.
type Driver interface {
	Traits() Traits
	// Check refuses a version that dsr can't confine. It has passed before Command
	// is called, and run gives what the program prints for some arguments.
	Check(run func(args ...string) (string, error)) error
	// Command returns the arguments and the variables, as NAME=value, for a job.
	Command(Job) (args, env []string)
	// Converse gives the started program its prompt, and reports each step until
	// the answer. Its error is [ErrEnded], a [*LimitError] or an [*orchestrator.Failure].
	Converse(ctx context.Context, job Job, stdin io.WriteCloser, stdout io.Reader, report func(Step)) (string, error)
}

// Traits are the facts about a kind of program that hold for every job.
type Traits struct {
	// Efforts are those that it accepts; nil if it finds that out as it goes.
	Efforts []tiers.Effort
	// OwnTools says that it keeps tools of its own, so that it needs the
	// workspace and a stand-in shell.
	OwnTools bool
	// SavesSteps says that its session holds each step as it is taken. Another's is
	// trusted only as far as its last answer.
	SavesSteps bool
	// Hosts are its vendor's, for when it uses its own login.
	Hosts []string
	// Logins is how many may use one login at once, unless the config says.
	Logins int
}

// A Job is one prompt for an agent.
type Job struct {
	// Model is empty for the agent's own choice.
	Model  string
	Effort tiers.Effort
	System string
	Prompt string
	// Session names the session to continue; empty for a new one.
	Session string
	// Tools names the tools that dsr lends, which are all that the agent may use.
	Tools []string

	// Dir is the working folder.
	Dir string
	// Home, if set, is a folder for its sessions, in place of the user's own.
	Home string

	// ToolsURL is dsr's MCP server, and RelayURL its meter. RelayURL is empty when
	// the agent uses its own login. Both take Token, which [TokenVar] also holds.
	ToolsURL, RelayURL, Token string
	// Listed is closed once the agent has asked what tools there are.
	Listed <-chan struct{}
	// API is the type of the endpoint behind the relay.
	API string
	// BaseURL, if set, is where a login is used, in place of the vendor's address.
	BaseURL string
	// Retries is how often it may try a request again.
	Retries int
}

// MayWrite reports whether any of the job's tools changes files.
func (j Job) MayWrite() bool {
	return slices.ContainsFunc(j.Tools, func(name string) bool {
		return name == toolname.Write || name == toolname.Edit || name == toolname.ApplyPatch
	})
}

const (
	// Server is the name under which dsr lends its tools.
	Server = "dsr"
	// OtherTool names an agent's own tool that dsr has nothing like.
	OtherTool = "tool"
	// TokenVar holds the job's token, so that no command line shows it.
	TokenVar = "DSR_AGENT_KEY"
	// Forever is a timeout that an agent never meets, since dsr's own come first.
	Forever = 24 * time.Hour
)

// A Step is something that an agent did. Any field may be empty.
type Step struct {
	// Session is set once the agent has opened its session, and Model too if it says which it chose.
	Session, Model  string
	Text, Reasoning string
	// Usage is the agent's own count, which has no price. With Total it covers
	// the whole session, and otherwise what came since the last count.
	Usage *orchestrator.Usage
	Total bool
	// Effort is the one that it settled on, if it chooses as it goes.
	Effort *tiers.Effort
	// Notice tells of a wait or a retry, and Refusal of a tool that was refused.
	Notice, Refusal string
	// Own is a finished call of a tool that dsr did not lend.
	Own *OwnCall
}

// An OwnCall is a call that an agent made and ran by itself. Its name is that of
// the tool of dsr's that does the same, or else [OtherTool].
type OwnCall struct {
	Name, Arguments, Result string
	Failed                  bool
}

// ErrEnded means that the program stopped before its answer, through no refusal
// of its vendor's: it crashed, or could not start or open its session.
var ErrEnded = errors.New("it ended without an answer")

// A LimitError says that the user's plan is used up for now.
type LimitError struct {
	// Reset is zero if the agent did not say.
	Reset time.Time
}

func (*LimitError) Error() string { return "the plan's limit is reached" }
