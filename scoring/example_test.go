package scoring_test

import (
	"fmt"

	"dsr/scoring"
)

func Example() {
	scorer := scoring.New(scoring.Options{})
	for _, task := range []string{
		"fix the typo in the deadlock guide",
		"fix the deadlock in the worker pool",
		"写一个无锁队列",
	} {
		result := scorer.Score(task)
		fmt.Println("hard:", result.Score >= 3, "mode:", result.Mode)
	}
	// Output:
	// hard: false mode: spec
	// hard: true mode: spec
	// hard: true mode: react
}

func ExampleOptions() {
	scorer := scoring.New(scoring.Options{Method: scoring.Signals, Hard: []string{"ledger"}})
	result := scorer.Score("refactor and audit the ledgers")
	fmt.Println(result.Score, result.Why)
	// Output: 3 [ledgers +1 refactor +1 audit +1]
}
