package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	if err := play(t.Context(), &out, nil); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{
		`^The model in this demo is scripted`,
		`\+\s+return \(cents\*\(100-percent\) \+ 50\) / 100`,
		`(?s)\$ dsr batch.*expects the wrong slug.*escalating`,
		`(?s)\$ dsr batch.*(typo|tea): mending`,
		`Prices and page addresses for a small tea shop\.`,
		`(?s)\$ go test \./\.\.\..*ok\s+shop/price.*ok\s+shop/slug`,
	} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %s in\n%s", want, &out)
		}
	}
}
