// Package doctor checks what a run depends on, and says how to fix what is wrong.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"dsr/internal/catalog"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/git"
	"dsr/internal/journal"
	"dsr/internal/run"
	"dsr/internal/sandbox"
	"dsr/internal/secret"
	"dsr/internal/toolrouter"
	"dsr/tiers"
)

const probeTimeout = 30 * time.Second

// Status is how a check came out.
type Status string

// The statuses. Runs work despite a warning.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Hint says what to do about it.
	Hint string `json:"hint,omitempty"`
}

// Failed returns the finding for an error, with its hint.
func Failed(check string, err error) Finding {
	return Finding{Check: check, Status: Fail, Detail: err.Error(), Hint: fault.Hint(err)}
}

func found(check string, status Status, text string) Finding {
	return Finding{Check: check, Status: status, Detail: text}
}

// Examine runs every check. With offline it sends no request to a model.
func Examine(ctx context.Context, runner *run.Runner, offline bool) []Finding {
	opts := runner.Options()
	home, _ := os.UserHomeDir() // without one there are no user skills to find
	router := toolrouter.New(toolrouter.Options{Config: opts.Config, Dir: opts.Dir, Home: home})
	defer router.Close()

	findings := []Finding{{Check: "config", Status: OK,
		Detail: "loads; dsr config show says where each setting comes from"}}
	for _, warning := range runner.Warnings() {
		findings = append(findings, found("config", Warn, warning))
	}
	findings = slices.Concat(findings, []Finding{state(opts.StateDir), checkGit(ctx, opts.Dir)},
		confinement(ctx, opts), servers(ctx, router), routes(ctx, runner, offline))

	masker := secret.NewMasker(slices.Concat(secret.FromEnv(opts.Config.KeyVars()...), router.Secrets())...)
	for i := range findings {
		findings[i].Detail, findings[i].Hint = masker.Mask(findings[i].Detail), masker.Mask(findings[i].Hint)
	}
	return findings
}

func state(dir string) Finding {
	run, err := journal.Store{Dir: dir}.Create(journal.NewID())
	if err == nil {
		err = os.Remove(run.Dir)
	}
	if err != nil {
		return Failed("state", err)
	}
	return found("state", OK, dir+" is writable")
}

func checkGit(ctx context.Context, dir string) Finding {
	repo, err := git.Find(dir)
	if errors.Is(err, git.ErrNoRepo) {
		return Finding{"git", Warn, "this folder is not in a repository",
			"dsr run works here; undo and a batch's worktrees need git init"}
	}
	if err != nil {
		return Failed("git", err)
	}
	scratch, err := os.MkdirTemp("", "dsr-doctor-")
	if err != nil {
		return Failed("git", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	defer repo.Close()
	repo.Pin(journal.Run{Dir: scratch}.GitDir())
	if _, err := repo.Snapshot(ctx); err != nil {
		return Failed("git", err)
	}
	return found("git", OK, "can snapshot "+repo.Root)
}

func confinement(ctx context.Context, opts run.Options) []Finding {
	if !opts.Config.Sandbox.Enabled {
		return []Finding{{"sandbox", Warn, "off: commands can do whatever you can",
			"leave out --sandbox off, or set sandbox.enabled"}}
	}
	box, err := sandbox.New(run.SandboxOptions(opts.Config, opts.StateDir))
	if err != nil {
		return []Finding{Failed("sandbox", err)}
	}
	defer box.Close()
	cell, err := box.Open(sandbox.Area{Dir: opts.Dir, Root: opts.Dir, ReadOnly: true})
	if err == nil {
		_, err = cell.Run(ctx, sandbox.Command{Script: "true", Timeout: probeTimeout})
	}
	if err != nil {
		return []Finding{Failed("sandbox", err)}
	}
	findings := []Finding{found("sandbox", OK, box.Kind())}
	for _, notice := range box.Notices() {
		findings = append(findings, found("sandbox", Warn, notice))
	}
	return findings
}

func servers(ctx context.Context, router *toolrouter.Router) (findings []Finding) {
	inventory := router.Inventory(ctx)
	for _, server := range inventory.Servers {
		finding := found("mcp "+server.Name, OK, fmt.Sprintf("%s, %d tools", server.State, server.Tools))
		if server.Error != "" {
			finding = found(finding.Check, Fail, server.Error)
			finding.Hint = cmp.Or(finding.Hint, "fix or remove mcpServers."+server.Name+" in your config")
		}
		findings = append(findings, finding)
	}
	inventory.Servers = nil
	for _, problem := range inventory.Problems() {
		findings = append(findings, found("tools", Warn, problem))
	}
	return findings
}

// routes checks each distinct route of the tiers, fallbacks too, all at once.
func routes(ctx context.Context, runner *run.Runner, offline bool) []Finding {
	c := runner.Options().Config
	var all []tiers.Route
	for _, tier := range tiers.All {
		for _, route := range c.Table().Rung(tier, tiers.Route{}).Routes {
			if !slices.Contains(all, route) {
				all = append(all, route)
			}
		}
	}
	findings := make([]Finding, len(all))
	var probes sync.WaitGroup
	for i, r := range all {
		probes.Go(func() { findings[i] = route(ctx, runner, c, r, offline) })
	}
	probes.Wait()
	return slices.Compact(findings)
}

func route(ctx context.Context, runner *run.Runner, c *config.Loaded, r tiers.Route, offline bool) Finding {
	if err := c.Ready(r); err != nil {
		return Failed("key", err)
	}
	if err := runner.Check(r); err != nil {
		return Failed("route", err)
	}
	detail := r.String() + " has what it needs; not asked"
	if !offline {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		if err := runner.Probe(ctx, r); err != nil {
			finding := Failed("route", err)
			finding.Hint = cmp.Or(finding.Hint, "check the key, the model's name and providers."+r.Provider+".baseURL")
			return finding
		}
		detail = r.String() + " answers"
	}
	if c.Providers[r.Provider].Type == catalog.ACP {
		return Finding{"route", Warn, detail + "; an ACP agent keeps its own tools, which can read its login",
			"docs/outside-agents.md says what the sandbox holds for it"}
	}
	if c.Providers[r.Provider].UsesLogin() {
		return found("route", OK, detail+"; it uses its own login, so its cost is unknown")
	}
	if !runner.Priced(r) {
		return Finding{"route", Warn, detail + ", but its price is unknown",
			"set it under models in your config, for costs and --budget"}
	}
	return found("route", OK, detail)
}
