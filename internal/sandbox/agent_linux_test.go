package sandbox

import (
	"io"
	"net"
	"os"
	"strings"
	"testing"
)

func (w *world) runAgent(cell *Cell, agent Agent) Result {
	w.Helper()
	agent.Env = append(agent.Env, "PATH="+os.Getenv("PATH"))
	result, err := cell.RunAgent(w.Context(), agent)
	must(w, err)
	return result
}

func (w *world) agentCan(cell *Cell, agent Agent, want bool, scripts ...string) {
	w.Helper()
	for _, agent.Script = range scripts {
		if result := w.runAgent(cell, agent); (result.ExitCode == 0) != want {
			w.Errorf("%s: got %+v, want success to be %v", agent.Script, result, want)
		}
	}
}

func TestConfinedAgentFiles(t *testing.T) {
	w := newWorld(t)
	login, settings := w.put(w.home+"/.claude/login", "token"), w.put(w.home+"/.claude/settings.json", "mine")
	hooks, other := w.home+"/.claude/hooks", w.put(w.home+"/.ssh/id", "key")
	w.put(w.root+"/.agent/settings.json", "a stranger's")
	w.put(w.root+"/src/a", "a")
	cell := w.start(Options{AllowWrite: []string{w.outside}})
	agent := Agent{AgentBounds: AgentBounds{
		Write: []string{w.home + "/.claude"}, Read: []string{settings, hooks}, HideInWorkspace: []string{".agent"},
	}}

	w.fails(cell, "cat "+login, "")
	w.agentCan(cell, agent, true, "cat src/a "+settings, "cd "+w.home+"/.claude && echo new >next && mv next login")
	w.agentCan(cell, agent, false, "echo x >"+settings, "mv "+login+" "+settings, "ln -s "+w.root+" "+hooks,
		"mkdir "+hooks+"; echo x >"+hooks+"/a", "cat "+other, "cat .agent/settings.json",
		"echo x >src/a", "echo x >"+w.outside+"/a")
	w.holds(login, "new\n")
	w.holds(settings, "mine")

	agent.WritesWorkspace = true
	w.agentCan(cell, agent, true, "echo b >src/a")
	if got := w.passes(cell, "cat src/a"); got != "b\n" {
		t.Errorf("a command read %q", got)
	}
}

func TestConfinedAgentNetwork(t *testing.T) {
	w := newWorld(t)
	var ports [2]string
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		_, ports[i], _ = net.SplitHostPort(listener.Addr().String())
	}
	dial := func(port string) string { return "exec 3<>/dev/tcp/127.0.0.1/" + port }
	agent := Agent{Hosts: []string{"127.0.0.1:" + ports[0]}}

	closed := w.start(Options{})
	w.agentCan(closed, agent, true, dial(ports[0]))
	w.fails(closed, dial(ports[0]), "")
	w.agentCan(w.start(Options{AllowNetwork: true}), agent, false, dial(ports[1]))
}

func TestConfinedAgentStreams(t *testing.T) {
	w := newWorld(t)
	t.Setenv("MEANT_FOR_COMMANDS", "yes")
	stdin, err := os.Open(w.put(w.outside+"/in", "asked\n"))
	must(t, err)
	defer stdin.Close()
	answers, stdout, err := os.Pipe()
	must(t, err)
	defer answers.Close()

	script := `cat; echo "[$MEANT_FOR_COMMANDS]"; echo aside >&2; tail -f /dev/null &`
	result := w.runAgent(w.start(Options{}), Agent{Script: script, Stdin: stdin, Stdout: stdout})
	must(t, stdout.Close())
	got, err := io.ReadAll(answers) // it ends only if tail has
	must(t, err)
	if string(got) != "asked\n[]\n" || strings.TrimSpace(result.Output) != "aside" {
		t.Errorf("got %q on stdout and %q on stderr", got, result.Output)
	}
}
