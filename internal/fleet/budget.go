package fleet

// budget holds a run's budget, and hands it out in allowances that never add up to
// more than is left. With no Limit it grants nothing, and nothing is capped.
type budget struct {
	Limit float64 `json:"limit"`
	Spent float64 `json:"spent,omitempty"`
	// LastWant is what the last assignment that ran short wanted. Others will want as much.
	LastWant float64 `json:"usual,omitempty"`

	held    float64
	holders int
}

// allowance is the part of the budget that one try may spend, in US dollars.
type allowance struct {
	Amount float64 `json:"amount"`
	// Last says that this is all that is left, and no one else holds any.
	Last bool `json:"last,omitempty"`
}

// take grants an even share among some assignments, and at least want. It fails
// while that much is held by others, who mostly spend far less than they hold.
func (b *budget) take(want float64, among int) (allowance, bool) {
	if b.Limit == 0 {
		return allowance{}, true
	}
	left := max(b.Limit-b.Spent, 0)
	a := allowance{Amount: max(want, b.LastWant, left/float64(among))}
	switch {
	case b.holders == 0 && a.Amount >= left:
		a = allowance{Amount: left, Last: true}
	case a.Amount > left-b.held || left == 0:
		return allowance{}, false
	}
	b.held += a.Amount
	b.holders++
	return a, true
}

// settle ends an allowance with the most that it can have cost.
func (b *budget) settle(a allowance, cost float64) {
	if b.Limit == 0 {
		return
	}
	b.Spent += cost
	b.held -= a.Amount
	b.holders--
	if b.holders == 0 {
		b.held = 0 // Rounding may have left a trace.
	}
}
