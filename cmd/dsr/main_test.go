package main

import (
	"testing"

	"dsr/internal/cli"
)

func TestOnlyTheNamedCommandIsBuilt(t *testing.T) {
	for _, cmd := range newRoot(&cli.App{}).Commands() {
		built := newRoot(&cli.App{}, "-C", "run", cmd.Name(), "--help").Commands()
		if len(built) != 1 || built[0].Name() != cmd.Name() {
			t.Errorf("dsr %s builds %d commands", cmd.Name(), len(built))
		}
	}
}
