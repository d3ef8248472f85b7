package profile

import "testing"

func TestOrdersChange(t *testing.T) {
	for _, prompt := range []string{
		"refactor auth", "Fix the crash in the login handler", "please add a test for Parse", "feat: dark mode",
		"Can you rename foo to bar?", "Why does it crash? Fix it.", "find the leak and fix it", "We need to migrate to v2",
		"The cache is stale. Update it on each write.", "修复登录时的崩溃", "把 foo 改成 bar",
		"fix the list", "update the weekly report", "make the list sortable", "create a list component",
		"write a report generator", "Why is it empty? Fix the list.",
	} {
		if !OrdersChange(prompt) {
			t.Errorf("%q orders a change", prompt)
		}
	}
	for _, prompt := range []string{
		"hello", "where are sessions expired?", "How do I add and remove users?", "explain the fix in the last commit",
		"write a summary of this package", "make a list of the handlers", "Do not change anything, only look",
		"review this\n\nFix the parser\n+added", "为什么会崩溃？", "update me on the migration",
		"Explain the login flow. Format the answer as a table.", "write a short report.", "create a plan covering both",
		"make no changes", "write me a haiku",
	} {
		if OrdersChange(prompt) {
			t.Errorf("%q orders no change", prompt)
		}
	}
}
