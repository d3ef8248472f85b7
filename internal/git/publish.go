package git

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"dsr/internal/fault"
)

// This file holds what publishing a branch on a forge needs.

// URLs returns where fetches from the remote and pushes to it go.
func (m *Remote) URLs(ctx context.Context) (fetch, push string, err error) {
	fetch, err = m.git.line(ctx, "", "remote", "get-url", "--", m.name)
	if exitedWith(err, 2) {
		return "", "", fault.Errorf("this repository has no remote %q", m.name).WithHint("name one with --remote")
	}
	if err == nil {
		push, err = m.git.line(ctx, "", "remote", "get-url", "--push", "--", m.name)
	}
	return fetch, push, err
}

// Authorize has git send an HTTP header to one site, in place of any that the user's settings give.
// The header stays in git's environment, and is never written to a file.
func (m *Remote) Authorize(ctx context.Context, site, header string) error {
	_, remote, err := m.URLs(ctx)
	if err != nil {
		return err
	}
	address, err := url.Parse(remote)
	if err != nil {
		return nil // git's short form for SSH, which has keys of its own
	}
	front, err := url.Parse(site)
	if err != nil || address.Scheme != front.Scheme || !strings.EqualFold(address.Host, front.Host) {
		return err
	}
	// Of several settings, git takes those whose URL is the longest, and an empty one clears those before it.
	key := "http." + address.Scheme + "://" + address.Host + strings.ReplaceAll(address.EscapedPath(), "'", "%27")
	m.git = m.git.setting(key+".extraHeader", "").setting(key+".extraHeader", header)
	return nil
}

// Branches returns the commit of each of the remote's branches.
func (m *Remote) Branches(ctx context.Context) (map[string]string, error) {
	out, err := m.transfer(ctx, m.git, "", "ls-remote", "--heads", "--", m.name)
	branches := map[string]string{}
	for line := range strings.Lines(out) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		branches[strings.TrimPrefix(ref, branchRefs)] = commit
	}
	return branches, err
}

// PushBranch points a branch of the remote at commit, if it is still at old. An empty old means that there is none.
func (m *Remote) PushBranch(ctx context.Context, branch, commit, old string) error {
	// Hooks are off, and with them the one by which Git LFS uploads its files.
	usesLFS, err := m.usesLFS(ctx, commit)
	if err == nil && usesLFS {
		_, err = m.transfer(ctx, m.git, "", "lfs", "push", "--", m.name, commit)
	}
	if err != nil {
		return err
	}
	ref := branchRefs + branch
	_, err = m.transfer(ctx, m.git, "", "push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed",
		"--recurse-submodules=no", "--force-with-lease="+ref+":"+old, "--", m.name, commit+":"+ref)
	return err
}

// CurrentBranch returns the name of the branch that is checked out, or "".
func (r *Repo) CurrentBranch(ctx context.Context) (string, error) {
	return r.userGit().line(ctx, "", "branch", "--show-current")
}

// Count returns how many commits lead to tip and to none of the others.
func (r *Repo) Count(ctx context.Context, tip string, others ...string) (int, error) {
	out, err := r.userGit().line(ctx, revisions([]string{tip}, others), "rev-list", "--count", "--stdin")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out)
}

// Contains reports whether commit is tip or leads to it. A commit that the repository lacks does not.
func (r *Repo) Contains(ctx context.Context, tip, commit string) bool {
	if tip == "" || commit == "" || tip == commit {
		return tip == commit && tip != ""
	}
	return r.userGit().run(ctx, "", "merge-base", "--is-ancestor", "--end-of-options", commit, tip) == nil
}

// Trees is [Repo.TreeOf] for many commits.
func (r *Repo) Trees(ctx context.Context, commits []string) ([]string, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	var names strings.Builder
	for _, commit := range commits {
		fmt.Fprintf(&names, "%s^{tree}\n", commit)
	}
	out, err := r.userGit().line(ctx, names.String(), "cat-file", "--batch-check=%(objectname)")
	trees := strings.Split(out, "\n")
	if err == nil && (CheckHashes(trees...) != nil || slices.Contains(trees, "")) {
		err = fmt.Errorf("the repository lacks a commit: %.200s", out)
	}
	return trees, err
}

// IsMerge reports whether the commit has several parents.
func (e Entry) IsMerge() bool { return len(e.stamp.merged) > 0 }
