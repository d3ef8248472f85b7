package profile

import (
	"regexp"
	"strings"
	"sync"

	"dsr/internal/toolname"
	"dsr/orchestrator"
)

const (
	// changeVerbs order a change when they open a clause.
	changeVerbs = `add|adjust|annotate|append|bump|change|clean up|cleanup|convert|correct|create|debug and fix|` +
		`deduplicate|delete|deprecate|disable|document|downgrade|drop|edit|enable|extend|extract|feat|fix|format|` +
		`harden|implement|improve|inline|insert|introduce|make|mend|merge|migrate|modernise|modernize|modify|move|` +
		`optimise|optimize|patch|pin|port|reformat|refactor|regenerate|remove|rename|reorganise|reorganize|repair|` +
		`replace|resolve|restructure|revert|rework|rewrite|simplify|speed up|split|switch|tidy|update|upgrade|write`
	// subjectVerbs order a change only as the first word, as in the subject of a commit.
	subjectVerbs = `allow|avoid|disallow|expose|forbid|guard|handle|prevent|reject|restore|stop|support|teach`
	// agentVerbs, after "don't", tell the agent how to behave. Any other tells the code.
	agentVerbs = `change|edit|modify|touch|write|make|run|use|do|fix|guess|read|look|ask|answer|` +
		`reply|explain|say|be|worry`
	changeVerbsZH = `修复|修正|修改|添加|增加|新增|删除|移除|重构|实现|更新|升级|迁移|重命名|替换|优化|创建|编写|改成|改为`

	// answerOrders begin with one of changeVerbs, and yet ask for no file.
	answerOrders = `(write|make|create) (me\b|sense|no (change|edit)s?\b|(an? |the )?(\w+ )?` + answerNouns + `)|` +
		`update me\b|format (the|your) (answer|reply)\b`
	// answerNouns must end their phrase, as "list" does not in "a list component".
	answerNouns = `(summary|list|report|plan|overview|explanation|review|poem|haiku|answer)` +
		`($|[^\w ]| \W| (\w+ing|about|and|as|for|from|here|how|in|of|on|please|so|that|to|what|which|why|with)\b)`
	leadIns = `(?:(?:please|now|also|just|first|then|kindly|let's|(?:can|could|would|will) you|` +
		`(?:we|i|you) (?:need|want|have)(?: you)? to|(?:we|you) (?:should|must)),? )*`

	questionWords = `what|why|how|which|who|(?:where|when)(?:'s| (?:is|are|was|were|do|does|did|can|will|should))|` +
		`is|are|was|were|does|do (?:we|i|you|the)|did|can|could|should|` +
		`explain|describe|summari[sz]e|list|tell me|show me|count|review|compare|assess|analy[sz]e`
	questionWordsZH = `为什么|什么|怎么|如何|哪|是否|吗|解释|总结|列出`
)

type expectPatterns struct{ order, orderZH, subject, forAgent, forAnswer, question *regexp.Regexp }

var expectation = sync.OnceValue(func() expectPatterns {
	return expectPatterns{
		order:     regexp.MustCompile(`(^|[.!?:;,] |\n[-*\d.) ]*| and | then )` + leadIns + `(` + changeVerbs + `)\b[:(]? ?`),
		orderZH:   regexp.MustCompile(`(^|[。，；！？\n]|请|并|然后|帮我)(` + changeVerbsZH + `)|^请?[把将]`),
		subject:   regexp.MustCompile(`^(don['’]t|do not|` + subjectVerbs + `) `),
		forAgent:  regexp.MustCompile(`^(don['’]t|do not) (` + agentVerbs + `)\b|[.!;:,] |\?`),
		forAnswer: regexp.MustCompile(`^(` + answerOrders + `)`),
		question:  regexp.MustCompile(`^` + leadIns + `(` + questionWords + `)\b|[?？]$|` + questionWordsZH),
	}
})

// opening returns the user's own words: the first paragraph, without a log or a diff that may follow.
func opening(prompt string) string {
	const most = 600
	first, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n\n")
	first, _, _ = strings.Cut(first, "```")
	return strings.ToLower(strings.TrimSpace(first[:min(len(first), most)]))
}

// OrdersChange reports whether some words plainly ask for files to be changed.
func OrdersChange(prompt string) bool {
	words, patterns := opening(prompt), expectation()
	asks := patterns.question.MatchString(words)
	for _, match := range patterns.order.FindAllStringSubmatchIndex(words, -1) {
		joint, order, rest := words[match[2]:match[3]], words[match[4]:], words[match[1]:]
		// In "how do I add and remove users?", no verb is an order.
		withinQuestion := asks && strings.Contains(rest, "?") && match[0] > 0 && !strings.ContainsAny(joint, ".!?\n")
		if !withinQuestion && !patterns.forAnswer.MatchString(order) {
			return true
		}
	}
	isSubject := patterns.subject.MatchString(words) && !patterns.forAgent.MatchString(words)
	return isSubject || patterns.orderZH.MatchString(words)
}

func isQuestion(prompt string) bool { return expectation().question.MatchString(opening(prompt)) }

// settleExpect decides whether a task must change files, unless the user has.
func settleExpect(task *orchestrator.Task, rights Rights) {
	mayWrite := rights.Allows(toolname.Write) || rights.Allows(toolname.Edit) || rights.Allows(toolname.Bash)
	switch {
	case rights.ReadOnly() || !mayWrite:
		task.Expect = orchestrator.ExpectAnswer
		return
	case task.Expect != "":
		return
	}
	task.Expect, task.ExpectGuessed = orchestrator.ExpectAnswer, true
	checked := task.Verify != "" && task.VerifyFrom == orchestrator.FromTask
	if task.Schema == nil && (OrdersChange(task.Prompt) || checked && !isQuestion(task.Prompt)) {
		task.Expect = orchestrator.ExpectChange
	}
}
