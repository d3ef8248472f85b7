package llm

import (
	"encoding/json"

	"dsr/internal/catalog"
	"dsr/tiers"
)

// format is a wire format.
type format interface {
	path() string
	request(*attempt) body
	reader(*accumulator) reader
}

// reader folds the events of one response into an accumulator.
type reader interface {
	// event takes the JSON of one event, or of a response that is no stream.
	event(name string, data []byte) *requestError
	// close is called once, after the last event.
	close()
}

func formatOf(f catalog.Format) format {
	switch f {
	case catalog.Responses:
		return responsesFormat{}
	case catalog.Messages:
		return messagesFormat{}
	}
	return chatFormat{}
}

// typed is an object that holds nothing but its type.
type typed struct {
	Type string `json:"type"`
}

// ephemeral is the cache_control that marks the end of a prefix to cache.
func ephemeral() *typed { return &typed{"ephemeral"} }

// function describes a tool in both of OpenAI's formats.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"parameters"`
}

// reasoningOptions is how Responses and OpenRouter take an effort.
type reasoningOptions struct {
	Effort  string `json:"effort,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// effortName spells an effort as OpenAI does.
func effortName(e tiers.Effort) string {
	if e == tiers.Off {
		return "none"
	}
	return string(e)
}
