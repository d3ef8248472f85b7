// Package skill finds and reads skills: folders that hold a SKILL.md.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dsr/internal/text"
	"dsr/internal/yamlfile"
)

const (
	fileName       = "SKILL.md"
	maxFile        = 128 << 10
	maxDescription = 1024
)

// Skill is a set of instructions that an agent can ask for.
type Skill struct {
	// Name is that of its folder. Title is the name in its front matter.
	Name, Title, Description string
	// Path is its SKILL.md as found, and Dir its folder with links resolved.
	Path, Dir string
	// Body is read once, up front: later an agent could swap the file for a link.
	Body string
	// Manual skills are loaded only when the user names them.
	Manual bool
	// Err says why the skill can't be loaded, and begins with Path.
	Err error

	realPath string
	// inCheckout is Path from the top of the checkout, or "" for a user's skill.
	inCheckout string
}

// IsFile reports whether a path without links is the skill's SKILL.md, or the
// copy of it in another worktree.
func (s *Skill) IsFile(realPath string) bool {
	if realPath == s.realPath {
		return true
	}
	if s.inCheckout == "" || !strings.HasSuffix(realPath, string(filepath.Separator)+s.inCheckout) {
		return false
	}
	other := Skill{Path: realPath}
	return other.read("") == nil && other.Body == s.Body
}

// Find returns the skills, by name, from dir up to the top of its checkout and
// from home. Of two with one name the nearer wins.
func Find(dir, home string) []*Skill {
	var skills []*Skill
	seen := map[string]bool{}
	scan := func(base, checkout string) {
		for _, s := range in(base, checkout) {
			if !seen[s.Name] {
				seen[s.Name], skills = true, append(skills, s)
			}
		}
	}
	top := checkoutTop(dir)
	for base := dir; ; base = filepath.Dir(base) {
		if base != home {
			scan(base, top)
		}
		if base == top {
			break
		}
	}
	if home != "" {
		scan(home, "")
	}
	slices.SortFunc(skills, func(a, b *Skill) int { return cmp.Compare(a.Name, b.Name) })
	return skills
}

// checkoutTop returns the top of the git checkout that holds dir, or else dir.
func checkoutTop(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return dir
}

func in(base, checkout string) []*Skill {
	var skills []*Skill
	for _, parent := range []string{".agents", ".claude"} {
		root := filepath.Join(base, parent, "skills")
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(root) // What can't be listed holds no skills.
		for _, entry := range entries {
			s := &Skill{Name: entry.Name(), Path: filepath.Join(root, entry.Name(), fileName)}
			if _, err := os.Lstat(s.Path); err != nil && !errors.Is(err, fs.ErrPermission) {
				continue
			}
			if checkout != "" {
				s.inCheckout, _ = filepath.Rel(checkout, s.Path) // Both are absolute.
			}
			s.Err, skills = s.read(checkout), append(skills, s)
		}
	}
	return skills
}

// read fills in the skill. One from a checkout must lie inside it: its text goes
// to a provider and its folder is opened to the sandbox.
func (s *Skill) read(checkout string) error {
	dir, err := resolve(filepath.Dir(s.Path), checkout)
	if err == nil {
		s.realPath, err = resolve(s.Path, checkout)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	if info, err := os.Stat(s.realPath); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a file", s.Path)
	}
	data, err := text.ReadFile(s.Path, maxFile)
	if err != nil {
		return err
	}
	s.Dir = dir
	return s.parse(data)
}

func resolve(path, within string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || within == "" {
		return path, err
	}
	if within, err = filepath.EvalSymlinks(within); err != nil {
		return "", err
	}
	if rel, err := filepath.Rel(within, path); err != nil || !filepath.IsLocal(rel) || strings.HasPrefix(rel+"/", ".git/") {
		return "", errors.New("links to outside the project\nhint: link it from ~/.agents/skills instead")
	}
	return path, nil
}

func (s *Skill) parse(data []byte) error {
	var head struct {
		Name        string `yaml:"name"`
		Description string `yaml:"description"`
		Manual      bool   `yaml:"disable-model-invocation"`
	}
	body, err := yamlfile.FrontMatter(s.Path, data, &head)
	if err != nil {
		return err
	}
	s.Title, s.Manual = head.Name, head.Manual
	s.Description, s.Body = text.Line(head.Description, maxDescription), strings.TrimSpace(body)
	if s.Description == "" {
		return fmt.Errorf("%s: no description\nhint: begin the file with the lines \"---\", \"description: when to use this skill\" and \"---\"", s.Path)
	}
	return nil
}
