package inputs

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"dsr/internal/fsutil"
	"dsr/internal/toolname"
	"dsr/orchestrator"
)

// Recorder is the fold of one task's events, its children's too, into what they looked at.
type Recorder struct {
	// dir is the agents' working folder within the repository. roots are the absolute paths of the repository's top.
	dir   string
	roots []string

	inputs   map[Input]bool
	searches map[string]bool // the ids of calls whose results name files
	found    map[string]bool
	mayWrite bool
}

// NewRecorder returns the recorder of a task that worked in the folder dir of the checkout at root.
func NewRecorder(root, dir string, task orchestrator.Task) *Recorder {
	r := &Recorder{
		dir: literal(dir), roots: []string{root},
		inputs: map[Input]bool{}, searches: map[string]bool{}, found: map[string]bool{},
	}
	if task.Item != "" {
		r.add(Content, r.dir, literal(task.Item), "") // its commands may read $DSR_ITEM
	}
	return r
}

// Apply takes in an event of the task or of one of its children.
func (r *Recorder) Apply(e orchestrator.Event) {
	if e.Kind == orchestrator.KindWorkspace && e.Dir != "" && !slices.Contains(r.roots, e.Dir) {
		r.roots = append(r.roots, e.Dir)
	}
	if e.Kind != orchestrator.KindMessage {
		return
	}
	for _, call := range e.Message.Calls {
		r.call(call)
	}
	if !r.searches[e.Message.CallID] {
		return
	}
	for line := range strings.Lines(e.Message.Text) {
		file, _, _ := strings.Cut(strings.TrimSpace(line), ":")
		r.found[file] = true
	}
}

// Set returns what the task looked at, given whether it changed files.
func (r *Recorder) Set(changedFiles bool) Set {
	if changedFiles && !r.mayWrite {
		return Everything() // its agent has tools that dsr does not see
	}
	inputs := slices.SortedFunc(maps.Keys(r.inputs), func(a, b Input) int {
		return cmp.Or(cmp.Compare(a.Glob, b.Glob), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Pattern, b.Pattern))
	})
	return Set{Inputs: inputs, Found: slices.Sorted(maps.Keys(r.found))}
}

func (r *Recorder) call(call orchestrator.Call) {
	var args struct{ Path, Pattern, Glob, Command string }
	malformed := json.Unmarshal([]byte(call.Arguments), &args) != nil
	switch name := call.Name; {
	case name == toolname.Write || name == toolname.Edit || name == toolname.ApplyPatch:
		r.mayWrite = true // merging shows whether these still fit
	case !slices.Contains(append(toolname.All(), toolname.NoChange, toolname.Verdict, toolname.Choose), name):
		r.mayWrite = true
		r.everything() // an MCP server may read any file
	case malformed && slices.Contains(toolname.Core(), name):
		r.everything() // the call may have been corrected
	case name == toolname.Read:
		r.add(Content, r.dir, literal(args.Path), "")
		r.add(Names, r.dir, path.Join(literal(args.Path), "*"), "")
	case name == toolname.Glob:
		r.add(Names, r.dir, under(literal(args.Path), args.Pattern), "")
	case name == toolname.Grep:
		r.searches[call.ID] = true
		r.add(Matches, r.dir, literal(args.Path), args.Pattern)
		r.add(Matches, r.dir, under(literal(args.Path), args.Glob), args.Pattern)
	case name == toolname.Bash:
		shell := script{recorder: r, dir: r.dir}
		shell.read(args.Command)
		r.mayWrite, r.searches[call.ID] = true, shell.searches
	}
}

func (r *Recorder) everything() { r.inputs[Everything().Inputs[0]] = true }

// add notes a look at the files that a glob selects from the folder dir. Those outside the repository don't count.
func (r *Recorder) add(kind Kind, dir, glob, pattern string) {
	glob, inside := r.locate(dir, glob)
	if inside {
		r.inputs[Input{Kind: kind, Glob: glob, Pattern: pattern}] = true
	}
}

// locate returns a path that was given in dir as one from the top of the repository.
func (r *Recorder) locate(dir, name string) (located string, inside bool) {
	if !path.IsAbs(name) {
		name = path.Join(dir, name)
	}
	for _, root := range slices.Backward(r.roots) {
		if fsutil.Within(name, root) {
			name = path.Join(".", strings.TrimPrefix(name, root))
		}
	}
	return name, !path.IsAbs(name) && !fsutil.Within(name, "..")
}

// under returns the glob for the files in a folder that match a pattern. One with no slash matches at any depth.
func under(folder, pattern string) string {
	switch {
	case path.IsAbs(pattern):
		return pattern
	case pattern == "" || strings.HasPrefix(pattern, "!"):
		return path.Join(folder, "**")
	case strings.Contains(pattern, "/"):
		return path.Join(folder, pattern)
	}
	return path.Join(folder, "**", pattern)
}

// literal returns the glob that matches only one name.
func literal(name string) string {
	var glob strings.Builder
	for _, c := range name {
		if strings.ContainsRune(`*?[]{}\`, c) {
			glob.WriteByte('\\')
		}
		glob.WriteRune(c)
	}
	return glob.String()
}
