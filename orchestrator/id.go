package orchestrator

import "strings"

// ParentOf returns the id of the agent that started a child, or "" for a task of the plan.
func ParentOf(id string) string { return id[:max(strings.LastIndexByte(id, '/'), 0)] }

// AuthorOf returns the id of the task or the candidate in whose files an agent works.
func AuthorOf(id string) string {
	parts := strings.SplitN(id, "/", 3)
	if len(parts) > 1 && CandidateNumber(parts[0]+"/"+parts[1]) > 0 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// DepthOf returns how many agents stand above one: 0 for that of a task or a candidate.
func DepthOf(id string) int { return strings.Count(strings.TrimPrefix(id, AuthorOf(id)), "/") }

// RootOf returns the id of the plan's task that a task or a child belongs to.
func RootOf(id string) string {
	root, _, _ := strings.Cut(id, "/")
	return root
}
