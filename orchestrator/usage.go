package orchestrator

import "encoding/json"

// Usage counts tokens and what they cost. InputTokens includes CachedTokens.
type Usage struct {
	InputTokens, CachedTokens, OutputTokens int
	// CostUSD is the cost of the requests whose price is known.
	CostUSD float64
	// Unpriced is set when some price is unknown, so that the cost is too.
	Unpriced bool
	// Estimated is set when some request ended without the provider's count.
	Estimated bool
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.CachedTokens += other.CachedTokens
	u.OutputTokens += other.OutputTokens
	u.CostUSD += other.CostUSD
	u.Unpriced = u.Unpriced || other.Unpriced
	u.Estimated = u.Estimated || other.Estimated
}

type usageJSON struct {
	InputTokens  int      `json:"inputTokens"`
	CachedTokens int      `json:"cachedTokens"`
	OutputTokens int      `json:"outputTokens"`
	CostUSD      *float64 `json:"costUSD"`
	Estimated    bool     `json:"estimated,omitempty"`
}

// MarshalJSON writes an unknown cost as null, never as 0.
func (u Usage) MarshalJSON() ([]byte, error) {
	out := usageJSON{u.InputTokens, u.CachedTokens, u.OutputTokens, &u.CostUSD, u.Estimated}
	if u.Unpriced {
		out.CostUSD = nil
	}
	return json.Marshal(out)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (u *Usage) UnmarshalJSON(data []byte) error {
	var in usageJSON
	err := json.Unmarshal(data, &in)
	*u = Usage{
		InputTokens: in.InputTokens, CachedTokens: in.CachedTokens, OutputTokens: in.OutputTokens,
		Unpriced: in.CostUSD == nil, Estimated: in.Estimated,
	}
	if in.CostUSD != nil {
		u.CostUSD = *in.CostUSD
	}
	return err
}
