package orchestrator

import (
	"context"
	"errors"
	"sync"
)

// ErrOverBudget means that what is left of a [Budget] can't pay for a request.
var ErrOverBudget = errors.New("over budget")

// Budget is a cap in US dollars that holds at any concurrency: each request
// reserves its worst case before it is sent. A nil Budget has no cap.
type Budget struct {
	limit float64

	mu       sync.Mutex
	spent    float64
	reserved float64
	open     int           // reservations not yet settled
	settled  chan struct{} // closed, and replaced, at each settlement
}

// NewBudget returns a budget of which some may be spent already. It returns nil
// for a limit of 0.
func NewBudget(limit, spent float64) *Budget {
	if limit == 0 {
		return nil
	}
	return &Budget{limit: limit, spent: spent, settled: make(chan struct{})}
}

// Reserve sets aside the most that a request may cost. While other reservations
// are in the way it waits for them, since they usually cost far less than they
// hold. Once there are none, it grants what is left if that is at least least.
func (b *Budget) Reserve(ctx context.Context, least, most float64) (granted float64, err error) {
	if b == nil {
		return most, nil
	}
	for {
		b.mu.Lock()
		left, settled := b.limit-b.spent, b.settled
		if left < least {
			b.mu.Unlock()
			return 0, ErrOverBudget
		}
		if b.open == 0 || left-b.reserved >= most {
			granted = min(most, left)
			b.reserved += granted
			b.open++
			b.mu.Unlock()
			return granted, nil
		}
		b.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

// Settle ends a reservation with what the request really cost.
func (b *Budget) Settle(granted, cost float64) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += cost
	b.reserved -= granted
	b.open--
	close(b.settled)
	b.settled = make(chan struct{})
}

// Balance returns the cap and what has been spent.
func (b *Budget) Balance() (limit, spent float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.limit, b.spent
}
