package orchestrator

import "encoding/json"

// Role says who a [Message] is from.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation, in no provider's format.
type Message struct {
	Role Role   `json:"role"`
	Text string `json:"text,omitempty"`

	Reasoning string `json:"reasoning,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	// Native holds what must go back unchanged, such as signed reasoning, to
	// Origin ("provider/model") and to no other model.
	Native json.RawMessage `json:"native,omitempty"`
	Origin string          `json:"origin,omitempty"`

	// CallID names the call that a [Tool] message answers.
	CallID string `json:"callId,omitempty"`
	// Failed marks a call that went wrong, or a reply that the output limit cut.
	Failed bool `json:"failed,omitempty"`
}

// Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text that the model sent, which may not be valid JSON.
	Arguments string `json:"arguments"`
}
