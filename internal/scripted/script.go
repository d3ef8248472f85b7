// Package scripted is a model server that answers from a script, for tests and
// the demo. It speaks chat completions, Responses and Anthropic Messages, and
// refuses the requests that those APIs refuse. It shares no code with dsr's
// client, so that one mistake can't sit on both sides of a test.
//
// Start with [New], or with [Start] in a test. The first element of the URL's
// path names the provider to imitate: deepseek, openai, azure, anthropic, gemini,
// openrouter, ollama, llamacpp, vllm or compatible.
//
// A request picks its own answer, so a script holds under resumes and
// concurrency: the first conversation whose conditions hold is chosen, and the
// number of assistant messages in the request picks the turn.
//
//	usage: {input: 1000, cached: 400, output: 50}
//	conversations:
//	  - match: fix the typo
//	    effort: low
//	    turns:
//	      - faults: [{status: 429, retryAfter: "1", times: 2}, {stream: cut}]
//	        reasoning: I should look first.
//	        calls:
//	          - read: {path: README.md}
//	      - expect: "# Title"
//	        text: Found it.
package scripted

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Script says what a server accepts and how it answers.
type Script struct {
	Conversations []Conversation `yaml:"conversations"`
	// Key replaces [Key] as the one key that is accepted.
	Key string `yaml:"key"`
	// Models, if set, holds the only models that exist, each with the efforts
	// that it accepts ("off" to "max"). A nil list accepts what the provider does.
	Models map[string][]string `yaml:"models"`
	// Window is the context size in tokens, at four bytes of request a token.
	Window int `yaml:"window"`
	// MaxConcurrent is how many requests are served at once. The rest get a 429.
	MaxConcurrent int `yaml:"maxConcurrent"`
	// Flaky is the share of requests that get a 5xx or a broken stream at random.
	Flaky float64 `yaml:"flaky"`
	// Usage is reported for turns without their own. By default it is estimated.
	Usage *Usage `yaml:"usage"`
}

// Conversation is a list of turns, and the conditions under which it is played.
// An empty condition always holds.
type Conversation struct {
	// Match is part of a user message, and System part of the system prompt.
	Match  string `yaml:"match"`
	System string `yaml:"system"`

	Provider string `yaml:"provider"`
	Model    string `yaml:"model"`
	Effort   string `yaml:"effort"`

	Turns []Turn `yaml:"turns"`
}

// Turn is one reply of the model.
type Turn struct {
	Text      string `yaml:"text"`
	Reasoning string `yaml:"reasoning"`
	Calls     []Call `yaml:"calls"`
	Usage     *Usage `yaml:"usage"`
	// Length ends the reply as the output limit does.
	Length bool `yaml:"length"`
	// Times makes this turn stand for that many in a row.
	Times int `yaml:"times"`

	// Expect refuses the request unless this text came since the model's last turn.
	Expect string `yaml:"expect"`
	// Faults are served in order before the turn is.
	Faults []Fault `yaml:"faults"`
	// Hold keeps the reply back until [Server.Release] is given this name, or a
	// file of this name exists in [Server.Dir].
	Hold  string        `yaml:"hold"`
	Delay time.Duration `yaml:"delay"`
}

// Call is a tool call. In YAML it is `name: {arguments}`, or `name: 'text'` to
// send arguments that need not be JSON.
type Call struct{ Name, Arguments string }

// Usage counts tokens. Input includes Cached.
type Usage struct {
	Input  int `yaml:"input"`
	Cached int `yaml:"cached"`
	Output int `yaml:"output"`
}

// Fault is a failure in place of a reply.
type Fault struct {
	Status     int    `yaml:"status"`
	Body       string `yaml:"body"`
	RetryAfter string `yaml:"retryAfter"`
	// Stream, in place of Status, breaks the reply.
	Stream Break `yaml:"stream"`
	// Times is how many requests get this fault: one if unset, all if negative.
	Times int `yaml:"times"`
}

// Break is a way for a stream to fail.
type Break string

// The breaks.
const (
	Cut   Break = "cut"   // half of the stream, then a clean end
	Reset Break = "reset" // half of the stream, then a broken connection
	Stall Break = "stall" // keep-alives and nothing else
	Mute  Break = "mute"  // headers, then not a byte
)

// Parse reads a script from YAML.
func Parse(data []byte) (Script, error) {
	var script Script
	if err := yaml.Load(data, &script, yaml.WithKnownFields()); err != nil {
		return Script{}, err
	}
	for _, conversation := range script.Conversations {
		for _, turn := range conversation.Turns {
			for _, fault := range turn.Faults {
				if fault.Status < 200 && !slices.Contains([]Break{Cut, Reset, Stall, Mute}, fault.Stream) {
					return Script{}, errors.New("a fault needs a status, or a stream of cut, reset, stall or mute")
				}
			}
		}
	}
	return script, nil
}

// UnmarshalYAML reads the form that [Call] describes.
func (c *Call) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode || len(node.Content) != 2 {
		return fmt.Errorf("line %d: write a call as `name: {arguments}`", node.Line)
	}
	name, value := node.Content[0], node.Content[1]
	c.Name, c.Arguments = name.Value, value.Value
	if value.Kind == yaml.ScalarNode {
		return nil
	}
	var arguments any
	if err := value.Decode(&arguments); err != nil {
		return err
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(arguments)
	c.Arguments = strings.TrimSpace(encoded.String())
	return err
}

// turnFor returns the turn that answers r.
func (s *Script) turnFor(r *Request) (*Turn, error) {
	i := slices.IndexFunc(s.Conversations, func(c Conversation) bool { return c.matches(r) })
	if i < 0 {
		return nil, invalid("scripted: no conversation matches this request")
	}
	conversation, left := &s.Conversations[i], r.Turn()
	r.Match = conversation.Match
	for i := range conversation.Turns {
		turn := &conversation.Turns[i]
		left -= max(turn.Times, 1)
		if left > 0 {
			continue
		}
		if latest := r.latest(); !strings.Contains(latest, turn.Expect) {
			return nil, invalid("scripted: turn %d of %q expects %q, and got %q", r.Turn(), r.Match, turn.Expect, latest)
		}
		return turn, nil
	}
	return nil, invalid("scripted: conversation %q has no turn %d", r.Match, r.Turn())
}

func (c *Conversation) matches(r *Request) bool {
	is := func(want, got string) bool { return want == "" || want == got }
	said := func(m Message) bool { return m.Role == "user" && strings.Contains(m.Text, c.Match) }
	return is(c.Provider, r.Provider) && is(c.Model, r.Model) && is(c.Effort, r.Effort) &&
		strings.Contains(r.System, c.System) && slices.ContainsFunc(r.Messages, said)
}
