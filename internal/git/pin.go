package git

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"dsr/internal/fsutil"
)

// settings are the parts of the user's git configuration that decide what a
// file's content is, as they were before the run.
type settings struct {
	Version    int               `json:"version"`
	Config     map[string]string `json:"config"`
	Exclude    string            `json:"exclude"`            // info/exclude
	Attributes string            `json:"attributes"`         // info/attributes
	Pooled     bool              `json:"pooled"`             // agents work in trees, and can't write to the checkout
	Bypassed   []string          `json:"bypassed,omitempty"` // filters left out of Config
}

const settingsVersion = 1

// maxRulesSize is the size past which git itself ignores a file of patterns or attributes.
const maxRulesSize = 100 << 20

// A pin is dsr's own git directory. It shares the user's objects, and nothing
// else that an agent could write.
type pin struct {
	settings
	git
	scratch string          // the git directory itself, made afresh by each process
	lock    *fsutil.Scratch // owns scratch
	lfs     string          // where Git LFS keeps its objects
}

func (r *Repo) pinned(ctx context.Context) (*pin, error) {
	r.pinMu.Lock()
	defer r.pinMu.Unlock()
	if r.pin != nil {
		return r.pin, nil
	}
	if r.pinDir == "" {
		return nil, errors.New("workspace: Pin was not called")
	}
	version, err := r.userGit().line(ctx, "", "version")
	if err != nil {
		return nil, err
	}
	if err := checkVersion(version); err != nil {
		return nil, err
	}
	s, err := r.loadSettings(ctx)
	if err != nil {
		return nil, err
	}
	p := &pin{settings: s, lfs: cmp.Or(s.Config["lfs.storage"], "lfs")}
	if !filepath.IsAbs(p.lfs) {
		p.lfs = filepath.Join(r.CommonDir, p.lfs)
	}
	p.lock, err = fsutil.NewScratch(r.pinDir)
	if err != nil {
		return nil, err
	}
	p.scratch = p.lock.Dir
	if err := makeGitDir(p.scratch, s.files(r.ownConfig(p))); err != nil {
		return nil, errors.Join(err, p.lock.Close())
	}
	p.git = r.baseGit().with(
		"GIT_DIR="+p.scratch,
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_OBJECT_DIRECTORY="+filepath.Join(r.CommonDir, "objects"),
		"GIT_SHALLOW_FILE="+filepath.Join(r.CommonDir, "shallow"))
	r.pin = p
	return p, nil
}

// temp returns a new folder for one step's files.
func (p *pin) temp() (string, error) {
	return os.MkdirTemp(p.scratch, "step")
}

// loadSettings returns the run's settings, and takes them from the user's
// repository the first time.
func (r *Repo) loadSettings(ctx context.Context) (s settings, err error) {
	name := filepath.Join(r.pinDir, "settings.json")
	data, err := os.ReadFile(name)
	if err == nil && (json.Unmarshal(data, &s) != nil || s.Version != settingsVersion) {
		return s, fmt.Errorf("%s: damaged, or written by a newer dsr", name)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	s, err = r.readSettings(ctx)
	if err != nil {
		return s, err
	}
	s.Pooled = r.pooled
	if !s.Pooled {
		r.bypassExposedFilters(&s)
	}
	return s, fsutil.WriteWhole(name, func(w io.Writer) error { return json.NewEncoder(w).Encode(s) })
}

func (r *Repo) readSettings(ctx context.Context) (settings, error) {
	s := settings{Version: settingsVersion, Config: map[string]string{}}
	records, err := r.userGit().list(ctx, "", "config", "--list", "--show-scope", "-z")
	if err != nil {
		return s, err
	}
	info, err := os.Stat(r.CommonDir)
	if err != nil {
		return s, err
	}
	// Like git, run no program that another user's repository names.
	foreign := int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()
	for pair := range slices.Chunk(records, 2) {
		key, value, ok := strings.Cut(pair[1], "\n")
		if !ok {
			value = "true"
		}
		untrusted := foreign && (pair[0] == "local" || pair[0] == "worktree") && isFilterProgram(key, value)
		if isPinned(key) && !untrusted {
			s.Config[key] = value
		}
	}
	s.Exclude, _ = fsutil.ReadRegular(filepath.Join(r.CommonDir, "info", "exclude"), maxRulesSize)
	s.Attributes, _ = fsutil.ReadRegular(filepath.Join(r.CommonDir, "info", "attributes"), maxRulesSize)
	return s, nil
}

func isPinned(key string) bool {
	switch key {
	case "core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode",
		"core.excludesfile", "core.attributesfile", "core.sharedrepository", "extensions.objectformat",
		"lfs.storage", "user.name", "user.email":
		return true
	}
	return strings.HasPrefix(key, "filter.")
}

// ownConfig returns the configuration of dsr's git directory.
func (r *Repo) ownConfig(p *pin) map[string]string {
	config := map[string]string{}
	for key, value := range p.Config {
		if isFilterProgram(key, value) {
			value = r.confineFilter(p.settings, value)
		}
		config[key] = value
	}
	config["core.safecrlf"] = "false"
	config["core.splitindex"] = "false"
	config["core.quotepath"] = "false"
	config["merge.directoryrenames"] = "false"
	// A file that LFS has not fetched stays a pointer, whatever .lfsconfig says.
	config["lfs.storage"] = p.lfs
	config["lfs.url"] = "file:///dev/null"
	config["lfs.skipdownloaderrors"] = "true"
	return config
}

// files returns those of a git directory that has these rules and config.
func (s settings) files(config map[string]string) map[string]string {
	quote := escaper().Replace
	format := 0
	if config["extensions.objectformat"] != "" {
		format = 1
	}
	var b strings.Builder
	fmt.Fprintf(&b, "[core]\n\trepositoryformatversion = %d\n", format)
	for key, value := range config {
		dot := strings.LastIndexByte(key, '.')
		section, sub, ok := strings.Cut(key[:dot], ".")
		if ok {
			section += ` "` + quote(sub) + `"`
		}
		fmt.Fprintf(&b, "[%s]\n\t%s = \"%s\"\n", section, key[dot+1:], quote(value))
	}
	return map[string]string{
		"HEAD": unborn, "config": b.String(), "info/exclude": s.Exclude, "info/attributes": s.Attributes,
	}
}

// user returns whom commits are by: the user, or dsr where git knows no one.
func (s settings) user() (name, email string) {
	clean := strings.NewReplacer("<", "", ">", "", "\n", " ").Replace
	return cmp.Or(clean(s.Config["user.name"]), ownName), cmp.Or(clean(s.Config["user.email"]), ownEmail)
}
