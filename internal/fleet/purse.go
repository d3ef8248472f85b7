package fleet

// purse holds a run's budget, and hands it out in allowances that never add up to
// more than is left. With no Limit it grants nothing, and nothing is capped.
type purse struct {
	Limit float64 `json:"limit"`
	Spent float64 `json:"spent,omitempty"`
	// Usual is what the last turn that ran short wanted. Others will want as much.
	Usual float64 `json:"usual,omitempty"`

	held    float64
	holders int
}

// grant is an allowance in US dollars.
type grant struct {
	Amount float64 `json:"amount"`
	// Last says that this is all that is left, and no one else holds any.
	Last bool `json:"last,omitempty"`
}

// take grants an even share among some turns, and at least want. It fails while
// that much is only held by others, who mostly spend far less than they hold.
func (p *purse) take(want float64, among int) (grant, bool) {
	if p.Limit == 0 {
		return grant{}, true
	}
	left := max(p.Limit-p.Spent, 0)
	g := grant{Amount: max(want, p.Usual, left/float64(among))}
	switch {
	case p.holders == 0 && g.Amount >= left:
		g = grant{Amount: left, Last: true}
	case g.Amount > left-p.held || left == 0:
		return grant{}, false
	}
	p.held += g.Amount
	p.holders++
	return g, true
}

// settle ends a grant with the most that it can have cost.
func (p *purse) settle(g grant, cost float64) {
	if p.Limit == 0 {
		return
	}
	p.Spent, p.held = p.Spent+cost, p.held-g.Amount
	if p.holders--; p.holders == 0 {
		p.held = 0 // and not what rounding left
	}
}
