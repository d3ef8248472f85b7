// Package outside measures what dsr adds to an outside agent, on 20 tool turns of a scripted model.
//
//	eval "$(.ci/install)"; bench/run outside
package outside

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dsr/internal/scripted"
	"dsr/internal/testenv"
)

const (
	turns  = 20
	prompt = "what do the commands print?"
)

// An agent is an installed program, and how it is run bare. URL and KEY stand for the scripted server's.
type agent struct {
	name, glob, vendor, model string
	args, env                 string
	// shell is the name of its own shell tool, and command that of the tool's argument.
	shell, command string
}

var agents = []agent{{
	name: "claude-code", glob: "@anthropic-ai/claude-code-linux-*/claude",
	vendor: "anthropic", model: "claude-sonnet-5-6", shell: "Bash", command: "command",
	args: "-p --model claude-sonnet-5-6 --permission-mode dontAsk --allowedTools Bash",
	env:  "ANTHROPIC_BASE_URL=URL ANTHROPIC_API_KEY=KEY CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
}, {
	name: "codex", glob: ".bin/codex", vendor: "openai", model: "gpt-5.5", shell: "exec_command", command: "cmd",
	args: `exec -m gpt-5.5 -s danger-full-access -c check_for_update_on_startup=false -c analytics.enabled=false
		-c web_search=disabled --disable apps --disable plugins --disable remote_plugin --disable daemon_updates
		--disable api_key_model_discovery --disable model_catalog_lookup --disable enable_request_compression
		-c model_provider=s -c model_providers.s={name="s",base_url="URL",wire_api="responses",env_key="S"} -`,
	env: "S=KEY",
}}

// A cost is what one run took. Memory is that of all its processes at the last request.
type cost struct{ wall, cpu, mib float64 }

func BenchmarkTwentyTurns(b *testing.B) {
	dsr := filepath.Join(b.TempDir(), "dsr")
	if out, err := exec.Command("go", "build", "-o", dsr, "dsr/cmd/dsr").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	for _, a := range agents {
		b.Run(a.name, func(b *testing.B) {
			program, lab := testenv.Agent(b, a.glob), testenv.NewLab(b)
			lab.Commit()
			refuser := httptest.NewServer(http.NotFoundHandler())
			defer refuser.Close()
			lab.Env = append(lab.Env, "HTTPS_PROXY="+refuser.URL, "NO_PROXY=127.0.0.1", "DO_NOT_TRACK=1")

			a.measure(b, lab, a.shell, a.command, a.bare(lab, program)) // The first run sets up its home folder.
			var bare, driven []cost
			for b.Loop() {
				bare = append(bare, a.measure(b, lab, a.shell, a.command, a.bare(lab, program)))
				driven = append(driven, a.measure(b, lab, "mcp__dsr__bash", "command", a.driven(lab, dsr, program)))
			}
			report(b, "bare", bare)
			report(b, "dsr", driven)
		})
	}
}

func (a agent) bare(lab *testenv.Lab, program string) func(url string) *exec.Cmd {
	return func(url string) *exec.Cmd {
		fill := strings.NewReplacer("=URL", "="+url, `"URL"`, `"`+url+`"`, "=KEY", "="+scripted.Key(a.vendor))
		cmd := lab.Command(program, strings.Fields(fill.Replace(a.args))...)
		cmd.Env, cmd.Stdin = slices.Concat(cmd.Env, strings.Fields(fill.Replace(a.env))), strings.NewReader(prompt)
		return cmd
	}
}

func (a agent) driven(lab *testenv.Lab, dsr, program string) func(url string) *exec.Cmd {
	return func(url string) *exec.Cmd {
		const config = "providers: {%s: {command: %q, baseURL: %q, apiKeyEnv: AGENT_KEY}}"
		lab.Write("home/.config/dsr/config.yaml", fmt.Sprintf(config, a.name, program, url))
		cmd := lab.Command(dsr, "run", "-m", a.name+"/"+a.model, prompt)
		cmd.Env = append(slices.Clip(cmd.Env), "AGENT_KEY="+scripted.Key(a.vendor))
		return cmd
	}
}

func (a agent) measure(b *testing.B, lab *testenv.Lab, tool, argument string, command func(string) *exec.Cmd) (c cost) {
	var script []scripted.Turn
	for i := range turns {
		call := scripted.Call{Name: tool, Arguments: fmt.Sprintf(`{%q:"echo turn-$((%d + 1)) | cat"}`, argument, i)}
		script = append(script, scripted.Turn{Calls: []scripted.Call{call}})
	}
	script = append(script, scripted.Turn{Expect: fmt.Sprint("turn-", turns), Text: "They count."})
	server := scripted.Start(scripted.Script{Conversations: []scripted.Conversation{{Turns: script}}})
	defer server.Close()
	var reading time.Duration
	server.Observe = func(r *scripted.Request) {
		if began := time.Now(); r.Turn() == turns+1 {
			c.mib = memory(lab.Home)
			reading = time.Since(began)
		}
	}
	cmd, began := command(server.URL(a.vendor)), time.Now()
	out, err := cmd.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("They count.")) {
		b.Fatalf("%v\n%s", err, out)
	}
	c.wall = (time.Since(began) - reading).Seconds()
	c.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return c
}

// memory sums, in MiB, the peak resident size of the processes that have a home folder.
func memory(home string) (mib float64) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, dir := range processes {
		env, _ := os.ReadFile(dir + "/environ") // The process may have ended.
		status, _ := os.ReadFile(dir + "/status")
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kib float64
		if _, err := fmt.Sscan(peak, &kib); err == nil && bytes.Contains(env, []byte("HOME="+home)) {
			mib += kib / 1024
		}
	}
	return mib
}

func report(b *testing.B, name string, runs []cost) {
	median := func(of func(cost) float64) float64 {
		values := make([]float64, len(runs))
		for i, run := range runs {
			values[i] = of(run)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(func(c cost) float64 { return c.wall }), name+"-wall-s")
	b.ReportMetric(median(func(c cost) float64 { return c.cpu }), name+"-cpu-s")
	b.ReportMetric(median(func(c cost) float64 { return c.mib }), name+"-MiB")
}
