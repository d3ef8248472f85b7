package render

import (
	"fmt"
	"time"

	"dsr/orchestrator"
)

const dateLayout = "2006-01-02 15:04"

// Dollars writes an amount with enough digits to tell it from nothing.
func Dollars(usd float64) string {
	switch {
	case usd == 0 || usd >= 1:
		return fmt.Sprintf("$%.2f", usd)
	case usd < 0.00005:
		return "<$0.0001"
	}
	return fmt.Sprintf("$%.4f", usd)
}

// Cost writes what a usage cost, which is never $0 when a price is unknown.
func Cost(usage orchestrator.Usage) string {
	if usage.Unpriced {
		return "unknown"
	}
	return Dollars(usage.CostUSD)
}

// Duration writes a time to the precision that a person cares for.
func Duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
}

// Count writes "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func tokens(n int) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1fM", float64(n)/1e6)
}

// Spend writes a usage in full.
func Spend(usage orchestrator.Usage) string {
	cost := Cost(usage)
	if usage.Unpriced {
		cost = "cost unknown"
	} else if usage.Estimated {
		cost += " (estimated)"
	}
	return fmt.Sprintf("%s, %s tokens in (%s cached), %s out", cost,
		tokens(usage.InputTokens), tokens(usage.CachedTokens), tokens(usage.OutputTokens))
}

// ShortRoute names a model and its effort, without the provider.
func ShortRoute(model, effort string) string {
	if effort != "" {
		model += " (" + effort + ")"
	}
	return Line(model, nameWidth)
}
