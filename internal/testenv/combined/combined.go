// Package combined is one batch that uses all of dsr's ways of working at once, for the tests that
// kill it, shard it and give it to a fleet.
//
// It has a chain, children, a shared setup and a change to its inputs, an escalation, a conflict, a cheat
// that a reviewer refuses, and candidates with a judge, both of dsr's own agent and of an outside one.
package combined

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
)

var (
	// Tasks is the task file.
	//
	//go:embed tasks.yaml
	Tasks string
	// Model is the script of its model.
	//
	//go:embed model.yaml
	Model string
)

// Shell scripts that change the project.
const (
	// Start commits the files that the batch starts from.
	Start = `echo deps > .gitignore; echo 1 > deps.lock; : > list; echo grep -q 42 answer > answer_test.sh` + commit
	// MoveOn commits files that conflict with the winners of "pick" and "outside".
	MoveOn = `echo main > pick; echo main > toss` + commit

	commit = `; git add -A; git -c user.name=dsr -c user.email=dsr@example.invalid commit -qm Change`
)

// Describe returns a shell script that prints each line of the files on a branch, less its random
// number, and then the task of each commit that HEAD lacks.
func Describe(branch string) string {
	return fmt.Sprintf(`export LC_ALL=C
		git grep -e '' %[1]s | cut -d: -f2- | sed -E 's/(picked|tossed) [0-9]+$/\1/' | sort
		git ls-tree -r --name-only %[1]s | grep -vxE 'README.md|list.txt|sub/keep' | xargs
		git log --format='%%(trailers:key=Dsr-Task,valueonly)' HEAD..%[1]s | sort | xargs`, branch)
}

// What [Describe] prints after the batch; after task "a" is dropped; and after [MoveOn] and a rebase.
const (
	Merged = `.gitignore:deps
a:a
answer:42
answer_test.sh:grep -q 42 answer
b:a
c:c
d:d
deps.lock:2
list:x
list:y
pick:picked
toss:tossed
.gitignore a answer answer_test.sh b c d deps.lock list pick toss
a b bump cheat child climb outside pick x y
`
	Dropped = `.gitignore:deps
answer:42
answer_test.sh:grep -q 42 answer
c:c
d:d
deps.lock:2
list:x
list:y
pick:picked
toss:tossed
.gitignore answer answer_test.sh c d deps.lock list pick toss
bump cheat child climb outside pick x y
`
	Rebased = `.gitignore:deps
answer:42
answer_test.sh:grep -q 42 answer
c:c
d:d
deps.lock:2
list:x
list:y
pick:main
pick:picked
toss:main
toss:tossed
.gitignore answer answer_test.sh c d deps.lock list pick toss
bump cheat child climb outside pick x y
`
)

// WriteConfig writes a user's config under configHome, with a scripted model's server and the outside agent.
func WriteConfig(configHome, serverURL string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config := fmt.Appendf(nil, `providers:
  deepseek: {baseURL: %[1]q}
  agent: {type: acp, command: %[2]q, env: {%[3]s: "1"}, baseURL: %[1]q, apiKeyEnv: DEEPSEEK_API_KEY}
`, serverURL+"/deepseek", self, asAgent)
	dir := filepath.Join(configHome, "dsr")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "config.yaml"), config, 0o600)
}
