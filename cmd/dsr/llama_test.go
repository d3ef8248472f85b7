package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"dsr/internal/testenv"
)

// The toy model talks nonsense, so this shows that the protocol works, not that an
// answer is good: a real server takes dsr's requests, and dsr reads its streams.
func TestReadOnlyRunThroughLlamaServer(t *testing.T) {
	url, repo := startLlamaServer(t), t.TempDir()
	cmd := exec.CommandContext(
		t.Context(),
		"dsr",
		"run",
		"--read-only",
		"--json",
		"--tier",
		"hard",
		"--max-turns",
		"3",
		"--timeout",
		"2m",
		"list the files here",
	)
	cmd.Dir = repo
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "DSR_BASE_URL=" + url + "/v1", "DSR_MODEL=toy"}
	var progress bytes.Buffer
	cmd.Stderr = &progress
	output, err := cmd.Output()
	t.Logf("%v\n%s%s", err, &progress, output)

	task := gjson.GetBytes(output, "tasks.0")
	if cause := task.Get(
		"cause",
	).Str; !task.Exists() ||
		!slices.Contains([]string{"", "turns", "stuck", "gaveUp"}, cause) {
		t.Errorf("the run ended with %q, which is not the model's doing", cause)
	}
	// The toy opens with a tool call. The server's cache then hits only if it took that call back, with a result.
	if task.Get("attempts.0.turns").Int() < 2 || task.Get("usage.cachedTokens").Int() == 0 ||
		task.Get("usage.outputTokens").Int() == 0 {
		t.Error("want a second turn, and the server's counts of cached and output tokens")
	}
	if left, err := os.ReadDir(repo); err != nil || len(left) > 0 {
		t.Errorf("the folder now holds %v, %v", left, err)
	}
}

// startLlamaServer serves the toy model on a free loopback port, and returns its URL.
func startLlamaServer(t *testing.T) string {
	server, model := testenv.Need(t, "llama-server"), filepath.Join(t.TempDir(), "toy.gguf")
	testenv.Need(t, "gguf-dump") // It comes with the Python package that writes the model.
	if output, err := exec.Command("python3", "testdata/tiny-model.py", model).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cmd := exec.CommandContext(
		t.Context(),
		server,
		"--model",
		model,
		"--jinja",
		"--offline",
		"--host",
		"127.0.0.1",
		"--port",
		"0",
		"--ctx-size",
		"32768",
		"--parallel",
		"1",
		"--threads",
		"1",
		"--seed",
		"1",
	)
	log, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	var said bytes.Buffer
	listening := regexp.MustCompile(`listening on (http://\S+)`)
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return found[1]
		}
	}
	t.Fatalf("llama-server ended:\n%s", &said)
	return ""
}
