package orchestrator

import "strings"

// ParentOf returns the id of the agent that started a child, or "" for a task of the plan.
func ParentOf(id string) string { return id[:max(strings.LastIndexByte(id, '/'), 0)] }

// RootOf returns the id of the plan's task that a task or a child belongs to.
func RootOf(id string) string {
	root, _, _ := strings.Cut(id, "/")
	return root
}
