package scoring

import (
	"cmp"
	"slices"
)

// Sample is a task and what the scorer should make of it.
type Sample struct {
	Text string
	// Score is the score to aim for.
	Score float64
	// Mode is [Spec], [React], [Weak], or zero when it is not known.
	Mode Mode
	// Copies says how many samples it counts as; zero means one.
	Copies float64
}

// Fit returns base, moved by ridge regression as far towards the samples as they
// justify. Equal arguments give equal weights.
func Fit(base *Weights, samples []Sample) *Weights {
	measured := make([][]feature, len(samples))
	uses := map[uint32]int{}
	for i, sample := range samples {
		d := parse(sample.Text, nil)
		for _, f := range d.features(d.judge()) {
			if f.value != 0 {
				measured[i] = append(measured[i], f)
				uses[f.key]++
			}
		}
	}
	changes := map[uint32]weight{}
	for head := range heads {
		r := regression{head: head, places: map[uint32]int32{}}
		for i, target := range targets(samples, head) {
			if target.importance > 0 {
				r.addRow(base, measured[i], uses, target)
			}
		}
		for i, x := range r.solve() {
			change := changes[r.columns[i].key]
			change[head] = x * r.columns[i].freedom
			changes[r.columns[i].key] = change
		}
	}
	return base.plus(changes)
}

// sureLean is the lean that a known build aims for.
const sureLean = 14

type target struct{ value, importance float64 }

// targets gives each sample its aim. Fixes and builds weigh the same in all,
// however many there are of each.
func targets(samples []Sample, head int) []target {
	count := map[Mode]float64{}
	for _, sample := range samples {
		count[sample.Mode]++
	}
	half := (count[Spec] + count[React]) / 2
	targets := make([]target, len(samples))
	for i, sample := range samples {
		switch {
		case head == difficulty:
			targets[i] = target{sample.Score, 1}
		case sample.Mode == Spec:
			targets[i] = target{-sureLean, half / count[Spec]}
		case sample.Mode == React:
			targets[i] = target{sureLean, half / count[React]}
		case sample.Mode == Weak:
			targets[i] = target{0, 0.1}
		}
		targets[i].importance *= cmp.Or(sample.Copies, 1)
	}
	return targets
}

// regression is the sparse least-squares problem of one head. Each column is
// scaled by its feature's freedom, so that one penalty serves them all.
type regression struct {
	head    int
	places  map[uint32]int32
	columns []column
	rows    []row
}

type column struct {
	key     uint32
	freedom float64
}

type row struct {
	cells []cell
	// target is what the base weights leave unexplained.
	target target
}

type cell struct {
	column int32
	value  float64
}

func (r *regression) addRow(base *Weights, features []feature, uses map[uint32]int, aim target) {
	cells := make([]cell, 0, len(features))
	for _, f := range features {
		aim.value -= f.value * (f.prior[r.head] + base.lookup(f.key)[r.head])
		// What is seen once can only be memorised.
		if uses[f.key] < 2 || freedom[f.family][r.head] == 0 {
			continue
		}
		at, ok := r.places[f.key]
		if !ok {
			at = int32(len(r.columns))
			r.places[f.key] = at
			r.columns = append(r.columns, column{f.key, freedom[f.family][r.head]})
		}
		cells = append(cells, cell{at, f.value * freedom[f.family][r.head]})
	}
	r.rows = append(r.rows, row{cells, aim})
}

// solve finds x in (AᵀA + I)x = Aᵀy by conjugate gradients.
func (r *regression) solve() []float64 {
	n := len(r.columns)
	x, residual, product := make([]float64, n), make([]float64, n), make([]float64, n)
	for _, row := range r.rows {
		row.spread(residual, row.target.value)
	}
	direction := slices.Clone(residual)
	size := dot(residual, residual)
	for step := 0; step < 500 && size > 1e-6; step++ {
		copy(product, direction)
		for _, row := range r.rows {
			sum := 0.0
			for _, c := range row.cells {
				sum += c.value * direction[c.column]
			}
			row.spread(product, sum)
		}
		stride := size / dot(direction, product)
		for i := range x {
			x[i] += stride * direction[i]
			residual[i] -= stride * product[i]
		}
		previous := size
		size = dot(residual, residual)
		for i := range direction {
			direction[i] = residual[i] + size/previous*direction[i]
		}
	}
	return x
}

// spread adds the row, times amount and its importance, to sum.
func (r row) spread(sum []float64, amount float64) {
	for _, c := range r.cells {
		sum[c.column] += c.value * amount * r.target.importance
	}
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
