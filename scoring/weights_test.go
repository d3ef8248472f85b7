package scoring

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// ledgerSamples teach that ledgers are hard builds and banners easy fixes.
func ledgerSamples() (samples []Sample) {
	for i := range 20 {
		samples = append(samples,
			Sample{Text: fmt.Sprint("the ledger option ", i), Score: 7, Mode: React, Copies: 12},
			Sample{Text: fmt.Sprint("the banner option ", i), Score: -5, Mode: Spec, Copies: 12})
	}
	return samples
}

func checkKnowsLedgers(t *testing.T, path string) {
	t.Helper()
	weights, err := LoadWeights(path)
	if err != nil || weights == nil {
		t.Fatal(weights, err)
	}
	scorer := New(Options{Weights: weights})
	if got := scorer.Score("the ledger option 99"); got.Score < hardScore || got.Mode != React {
		t.Errorf("ledger: %+v", got)
	}
	if got := scorer.Score("the banner option 99"); got.Score > easyScore || got.Mode != Spec {
		t.Errorf("banner: %+v", got)
	}
}

func TestFittedWeightsSurviveSaving(t *testing.T) {
	weights, path := Fit(Shipped(), ledgerSamples()), filepath.Join(t.TempDir(), "new", WeightsFile)
	if err := weights.Save(path); err != nil {
		t.Fatal(err)
	}
	checkKnowsLedgers(t, path)
	if !bytes.Equal(weights.bytes(), Fit(Shipped(), ledgerSamples()).bytes()) {
		t.Error("the same samples gave other weights")
	}
}

// The fixture was fitted to ledgerSamples by the first release. Never make it
// again: it stands for the weights that users have tuned.
func TestWeightsOfTheFirstReleaseStillWork(t *testing.T) {
	checkKnowsLedgers(t, "testdata/weights-v1.dsr")
}

func TestShippedWeightsAreWholeAndSmall(t *testing.T) {
	if _, err := decodeWeights(shipped); err != nil || len(shipped) > 1e6 {
		t.Fatalf("%d bytes: %v", len(shipped), err)
	}
}

func TestLoadWeightsNamesWhatIsWrong(t *testing.T) {
	path := filepath.Join(t.TempDir(), WeightsFile)
	if weights, err := LoadWeights(path); weights != nil || err != nil {
		t.Fatalf("with no file: %v, %v", weights, err)
	}
	good := string(shipped)
	for _, tt := range []struct{ data, want string }{
		{"", "not a file of dsr weights"},
		{`{"weights": []}`, "not a file of dsr weights"},
		{good[:4] + "\x02" + good[5:], "newer dsr"},
		{good[:len(good)-entrySize], "damaged"},
		{good[:100] + "\xff\xff" + good[102:], "damaged"},
	} {
		if err := os.WriteFile(path, []byte(tt.data), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadWeights(path); err == nil || !strings.Contains(err.Error(), tt.want) ||
			!strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, tt.want)
		}
	}
}

func FuzzDecodeWeights(f *testing.F) {
	f.Add(Fit(&Weights{}, ledgerSamples()[:4]).bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if weights, err := decodeWeights(data); err == nil {
			New(Options{Weights: weights}).Score("the ledger option")
			if !bytes.Equal(weights.bytes(), data) {
				t.Fatal("the weights changed on the way")
			}
		}
	})
}
