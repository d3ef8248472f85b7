package scoring

import (
	"strings"
	"testing"
)

func TestEveryClassHasANameAndPhrases(t *testing.T) {
	if unfinished != 1<<len(classNames) {
		t.Fatal("classNames does not match the classes")
	}
	var used class
	for _, classes := range builtin() {
		used |= classes
	}
	for i, name := range classNames {
		if used&(1<<i) == 0 || !strings.Contains(lexiconText[:strings.Index(lexiconText, "\n[")], name) {
			t.Errorf("class %s has no phrase, or no explanation", name)
		}
	}
}

func TestInflectionsShareAKey(t *testing.T) {
	seen := map[uint64]string{}
	for _, forms := range []string{
		"migrate migrates migrated migrating", "debug debugs debugged debugging", "race races raced racing",
		"fix fixes fixed fixing", "add adds added", "simplify simplifies simplified", "note notes noted", "not",
		"optimize optimise optimised Optimizing", "crash crashes crashed", "use uses used using", "us", "string strings",
	} {
		want, _ := hashWord(strings.Fields(forms)[0], true)
		for form := range strings.FieldsSeq(forms) {
			if got, _ := hashWord(form, true); got != want {
				t.Errorf("%q differs from the first of %q", form, forms)
			}
		}
		if other, ok := seen[want]; ok {
			t.Errorf("%q and %q share a key", forms, other)
		}
		seen[want] = forms
	}
}
