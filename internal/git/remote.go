package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"dsr/internal/fsutil"
)

// transferLimit ends a push or a fetch that has hung.
const transferLimit = 15 * time.Minute

// A Remote is a repository through which clones pass commits to each other. It
// needs no [Repo.Pin].
type Remote struct {
	name string
	git  git
	have sync.Map // commits that are here with all of their history
}

// Remote returns the remote with this name or URL. Git reaches it with the user's
// own settings, so no agent may be able to write to the checkout.
func (r *Repo) Remote(name string) *Remote {
	g := r.userGit()
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(v string) bool { return v == "GIT_ALLOW_PROTOCOL=" })
	for _, v := range os.Environ() {
		transport := func(prefix string) bool { return strings.HasPrefix(v, "GIT_"+prefix) }
		if slices.ContainsFunc([]string{"SSH", "SSL_", "ASKPASS=", "PROXY_", "HTTP_", "ALLOW_PROTOCOL="}, transport) {
			g.env = append(g.env, v)
		}
	}
	return &Remote{name: name, git: g}
}

// CheckHashes fails unless each text is empty or a full hash, and so can't be
// taken for an option, a ref or a path.
func CheckHashes(hashes ...string) error {
	for _, hash := range hashes {
		if hash != "" && (len(hash) != 40 && len(hash) != 64 || strings.Trim(hash, "0123456789abcdef") != "") {
			return fmt.Errorf("%.80q is not a commit's hash", hash)
		}
	}
	return nil
}

func (m *Remote) transfer(ctx context.Context, g git, input string, args ...string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, transferLimit)
	defer cancel()
	out, err := g.output(limited, input, args...)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("git %s did not end within %v", args[0], transferLimit)
	}
	return out, err
}

// setting returns g with one more setting, which beats the user's.
func (g git) setting(key, value string) git {
	const name = "GIT_CONFIG_PARAMETERS="
	for _, v := range slices.Backward(g.env) {
		if strings.HasPrefix(v, name) {
			return g.with(fmt.Sprintf("%s '%s=%s'", v, key, value))
		}
	}
	return g
}

// Fetch brings commits here, and makes no ref. It asks for them by hash, so the
// remote lists none of its refs. Empty hashes are passed over.
func (m *Remote) Fetch(ctx context.Context, commits ...string) error {
	wanted := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(commits))), func(commit string) bool {
		_, here := m.have.Load(commit)
		return here || commit == ""
	})
	if err := CheckHashes(wanted...); err != nil || len(wanted) == 0 {
		return err
	}
	_, err := m.transfer(ctx, m.git.setting("protocol.version", "2"), strings.Join(wanted, "\n")+"\n", "fetch", "--quiet",
		"--stdin",
		"--no-tags", "--no-prune", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--", m.name)
	if err == nil {
		m.got(wanted...)
	}
	return err
}

func (m *Remote) got(commits ...string) {
	for _, commit := range commits {
		m.have.Store(commit, true)
	}
}

// Refs returns the commit of each of the remote's refs that is prefix or lies under it.
func (m *Remote) Refs(ctx context.Context, prefix string) (map[string]string, error) {
	out, err := m.transfer(ctx, m.git, "", "ls-remote", "--refs", "--", m.name, prefix, prefix+"/*")
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if fsutil.Within(ref, prefix) {
			refs[ref] = commit
		}
	}
	return refs, err
}

// Claim points a ref that the remote lacks at a commit. It returns what the ref
// holds afterwards, which is another commit if someone else came first. With
// negotiate it first asks what the remote has, which is worth the time when the
// commit builds on others that no ref here shows to be there.
func (m *Remote) Claim(ctx context.Context, ref, commit string, negotiate bool) (string, error) {
	err := m.push(ctx, m.git.setting("push.negotiate", fmt.Sprint(negotiate)), "--force-with-lease="+ref+":", commit+":"+
		ref)
	if err == nil {
		return commit, nil
	}
	refs, _ := m.Refs(ctx, ref) // the push's error says more
	if refs[ref] != "" {
		return refs[ref], nil
	}
	return "", err
}

// Delete removes refs from the remote, if it has them.
func (m *Remote) Delete(ctx context.Context, refs ...string) error {
	for some := range slices.Chunk(refs, 500) {
		if err := m.push(ctx, m.git, "--delete", some...); err != nil {
			return err
		}
	}
	return nil
}

func (m *Remote) push(ctx context.Context, g git, option string, refspecs ...string) error {
	for _, refspec := range refspecs {
		ref := refspec[strings.IndexByte(refspec, ':')+1:]
		if !fsutil.Within(ref, ownRefs) {
			return fmt.Errorf("%q is not a ref under %s", ref, ownRefs)
		}
	}
	args := []string{"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
		option, "--", m.name}
	_, err := m.transfer(ctx, g, "", append(args, refspecs...)...)
	return err
}

// Redate returns a child of parent with a snapshot's files and message, and today's date. To tell
// what is new in a push, git walks every commit that is dated after it, and a
// snapshot's own date is fixed, long ago.
func (m *Remote) Redate(ctx context.Context, snapshot, parent string) (string, error) {
	g := m.git.with("GIT_AUTHOR_NAME="+ownName, "GIT_AUTHOR_EMAIL="+ownEmail, "GIT_COMMITTER_NAME="+ownName,
		"GIT_COMMITTER_EMAIL="+ownEmail)
	commit, err := g.output(ctx, "", "cat-file", "commit", snapshot)
	if err != nil {
		return "", err
	}
	_, message, _ := strings.Cut(commit, "\n\n")
	return g.line(ctx, message, "commit-tree", "--no-gpg-sign", "-p", parent, snapshot+"^{tree}")
}

// Pack returns a commit that holds only the given files. Its parents, of which
// empty ones are passed over, travel with it.
func (m *Remote) Pack(ctx context.Context, files map[string][]byte, parents ...string) (string, error) {
	if err := CheckHashes(parents...); err != nil {
		return "", err
	}
	const branch = ownRefs + "/parcel"
	var script bytes.Buffer
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter %s <%s> %d +0000\ndata 0\n", branch, ownName, ownEmail,
		time.Now().Unix())
	for _, parent := range slices.Compact(slices.Sorted(slices.Values(parents))) {
		if parent != "" {
			fmt.Fprintf(&script, "merge %s\n", parent)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", name, len(files[name]), files[name])
	}
	fmt.Fprintf(&script, "\nget-mark :1\nreset %s\ndone\n", branch) // once reset, the branch is never written
	commit, err := m.git.line(ctx, script.String(), "fast-import", "--quiet", "--done")
	if err == nil {
		m.got(append(parents, commit)...)
	}
	return commit, err
}

// Unpack fetches commits that [Remote.Pack] made, and returns one file of each.
func (m *Remote) Unpack(ctx context.Context, name string, commits ...string) ([][]byte, error) {
	if err := m.Fetch(ctx, commits...); err != nil || len(commits) == 0 {
		return nil, err
	}
	names := make([]string, len(commits))
	for i, commit := range commits {
		names[i] = commit + ":" + name
	}
	files := make([][]byte, len(commits))
	err := m.git.readObjects(ctx, names, func(i int, content []byte) { files[i] = content })
	if err != nil {
		return nil, err
	}
	for i, commit := range commits {
		if files[i] == nil || commit == "" {
			return nil, fmt.Errorf("commit %s holds no %s", commit, name)
		}
	}
	return files, nil
}

// CheckPortable fails if a commit's files need more than a push takes along.
func (m *Remote) CheckPortable(ctx context.Context, commit string) error {
	usesLFS, err := m.usesLFS(ctx, commit)
	if usesLFS {
		return errors.New("this repository uses Git LFS, whose files don't travel with a ref")
	}
	return err
}

func (m *Remote) usesLFS(ctx context.Context, commit string) (bool, error) {
	err := m.git.run(ctx, "", "grep", "--quiet", "-E", `^[^#]*[[:space:]]filter=lfs`, commit, "--",
		":(top,glob)**/.gitattributes")
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}
