package profile

import "testing"

func TestTheSubjectOfACommitOrdersAChange(t *testing.T) {
	for prompt, orders := range map[string]bool{
		"Don't mutate the argument\n\nFixes #1":  true,
		"Handle commas in sizes.":                true,
		"Prevent a crash on an empty cell":       true,
		"Don't change anything":                  false,
		"Don't skip the tests. What do they do?": false,
		"Avoid jargon, and explain the parser":   false,
		"Explain the parser and make no changes": false,
	} {
		if got := OrdersChange(prompt); got != orders {
			t.Errorf("OrdersChange(%q) = %v, want %v", prompt, got, orders)
		}
	}
}

func TestABugReportThatOpensWithWhenIsNoQuestion(t *testing.T) {
	for prompt, asks := range map[string]bool{
		"When the input is empty, the parser crashes": false,
		"Where a name has a space, the link breaks":   false,
		"When does the cache expire":                  true,
		"Where's the parser":                          true,
		"Where in the code is that?":                  true,
	} {
		if got := isQuestion(prompt); got != asks {
			t.Errorf("isQuestion(%q) = %v, want %v", prompt, got, asks)
		}
	}
}
