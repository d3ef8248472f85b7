package scoring_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"dsr/scoring"
)

func FuzzParseMode(f *testing.F) {
	for i, seed := range []string{"Spec", " none\n", "1", "1.0", ".5", "101", "-0", "1e1", "NaN", "0x1p-2", ""} {
		f.Add(seed, []uint8{0, 19, 20, 49, 50, 100, 101}[i%7])
	}
	f.Fuzz(func(t *testing.T, text string, point uint8) {
		mode, err := scoring.ParseMode(text)
		bare := strings.ToLower(strings.TrimSpace(text))
		named, numeric := slices.Contains(scoring.Modes, scoring.Mode(bare)), strings.Trim(bare, "0123456789.") == ""
		if (err == nil) != slices.Contains(scoring.Modes, mode) || named && string(mode) != bare ||
			err == nil && !named && !numeric {
			t.Errorf("%q gives %q, %v", text, mode, err)
		}
		var want scoring.Mode
		switch {
		case point < 20:
			want = scoring.Spec
		case point < 50:
			want = scoring.Mixed
		case point <= 100:
			want = scoring.React
		}
		for _, spelling := range []string{fmt.Sprint(point), fmt.Sprintf("%d.%02d", point/100, point%100)} {
			if got, _ := scoring.ParseMode(spelling); got != want {
				t.Errorf("%s gives %q, want %q", spelling, got, want)
			}
		}
	})
}
