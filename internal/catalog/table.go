package catalog

import (
	"cmp"
	"maps"
	"slices"
)

// Table holds what is known of models, by "provider/model". Its layers are the
// built-in rows, the refreshed rows and the user's own; the later wins, field
// by field. The zero Table has the built-in rows alone.
type Table struct {
	refreshed snapshot
	overrides map[string]Model
}

// Entry is a row of a [Table].
type Entry struct {
	Name string `json:"name"`
	Model
}

// Models returns the built-in table under the user's overrides.
func Models(overrides map[string]Model) Table { return Table{overrides: overrides} }

// Date returns the day of the table's figures, as YYYY-MM-DD.
func (t Table) Date() string { return cmp.Or(t.refreshed.Date, builtInDate) }

// Lookup returns what is known of a model of the named provider. A provider
// has the models of its type, whatever its name.
func (t Table) Lookup(provider, providerType, model string) Model {
	d, _ := DialectOf(providerType)
	listed := cmp.Or(d.Lists, providerType) + "/" + model
	canonical := listed
	for _, alias := range aliases {
		if alias[0] == listed {
			canonical = alias[1]
		}
	}
	var m Model
	if i := slices.IndexFunc(builtIn, func(e Entry) bool { return e.Name == canonical }); i >= 0 {
		m = builtIn[i].Model
	}
	m = t.refreshed.lookup(canonical).or(m)
	for _, name := range [...]string{canonical, listed, provider + "/" + model} {
		m = t.overrides[name].or(m)
	}
	return m
}

// Names lists the table's rows in order.
func (t Table) Names() []string {
	names := slices.AppendSeq(t.refreshed.names(), maps.Keys(t.overrides))
	for _, e := range builtIn {
		names = append(names, e.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// or returns m with each unknown field taken from other.
func (m Model) or(other Model) Model {
	if m.Efforts == nil {
		m.Efforts = other.Efforts
	}
	m.Context = cmp.Or(m.Context, other.Context)
	m.MaxOutput = cmp.Or(m.MaxOutput, other.MaxOutput)
	m.Price = cmp.Or(m.Price, other.Price)
	return m
}
