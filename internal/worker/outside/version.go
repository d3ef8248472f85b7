package outside

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"dsr/internal/catalog"
	"dsr/internal/fault"
	"dsr/internal/fsutil"
	"dsr/internal/sandbox"
	"dsr/orchestrator"
	"dsr/tiers"
)

// CheckVersion refuses a route whose program dsr can't confine. It asks no model.
func (a *Agents) CheckVersion(
	ctx context.Context, box *sandbox.Sandbox, route tiers.Route, provider catalog.Provider,
) error {
	program, err := a.find(route, provider)
	if err != nil {
		return err
	}
	err = inEmptyCell(box, func(cell *sandbox.Cell) error { return program.checkVersion(ctx, cell) })
	if refusal, ok := errors.AsType[*orchestrator.Failure](err); ok { // no task has failed yet
		return fault.Errorf("%s: %s", nameOf(route), refusal.Message).WithHint("%s", refusal.Hint)
	}
	return err
}

// inEmptyCell calls use with a cell on a new folder, which it then removes.
func inEmptyCell(box *sandbox.Sandbox, use func(*sandbox.Cell) error) error {
	dir, err := os.MkdirTemp("", "dsr-probe-")
	if err != nil {
		return err
	}
	defer fsutil.Discard(dir)
	cell, err := box.Open(sandbox.Area{Dir: dir})
	if err != nil {
		return err
	}
	return errors.Join(use(cell), cell.Close())
}

// checkVersion remembers only a pass, so that a long-lived worker takes a program that has been upgraded.
func (p *program) checkVersion(ctx context.Context, cell *sandbox.Cell) error {
	p.driver.mu.Lock()
	defer p.driver.mu.Unlock()
	if p.driver.checked {
		return nil
	}
	err := p.driver.Check(func(args ...string) (string, error) { return p.ask(ctx, cell, args) })
	p.driver.checked = err == nil
	return err
}

// ask returns what the program prints for some arguments. It can reach and change nothing meanwhile.
func (p *program) ask(ctx context.Context, cell *sandbox.Cell, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var printed strings.Builder
	result, err := cell.RunAgent(ctx, sandbox.Agent{Script: p.script(args), Env: environment(), Tee: &printed})
	if err == nil && result.ExitCode != 0 {
		err = errors.New(describeExit(result))
	}
	if err != nil {
		return "", fmt.Errorf("%s %s failed: %w", p.Command, strings.Join(args, " "), err)
	}
	return printed.String(), nil
}
