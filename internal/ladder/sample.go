package ladder

import "math"

// z95 is how many standard errors a 95% interval reaches to each side.
const z95 = 1.96

// Estimate is a figure with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Share estimates a share from so many hits in so many tries. The interval is
// Wilson's, which stays honest at few tries and at 0% or 100%.
func Share(hits, tries int) Estimate {
	if tries == 0 {
		return Estimate{High: 1}
	}
	n := float64(tries)
	p := float64(hits) / n
	scale := 1 + z95*z95/n
	centre := (p + z95*z95/(2*n)) / scale
	reach := z95 * math.Sqrt(p*(1-p)/n+z95*z95/(4*n*n)) / scale
	return Estimate{Value: p, Low: min(max(centre-reach, 0), p), High: max(min(centre+reach, 1), p)}
}

// sample sums values, for their mean and its standard error.
type sample struct{ n, sum, squares float64 }

func (s *sample) add(value float64) {
	s.n++
	s.sum += value
	s.squares += value * value
}

func (s sample) mean() float64 { return s.sum / max(s.n, 1) }

func (s sample) standardError() float64 {
	variance := max(s.squares-s.sum*s.mean(), 0) / max(s.n-1, 1)
	return math.Sqrt(variance / max(s.n, 1))
}

// estimate is for differences between two shares. Its interval allows for one
// more task won and one more lost, or a few tasks that all agree would seem certain.
func (s sample) estimate() Estimate {
	wider := s
	wider.add(1)
	wider.add(-1)
	reach := z95 * wider.standardError()
	return Estimate{Value: s.mean(), Low: max(s.mean()-reach, -1), High: min(s.mean()+reach, 1)}
}
