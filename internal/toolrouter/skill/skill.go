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

	"dsr/internal/checkout"
	"dsr/internal/fault"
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
	return other.read() == nil && other.Body == s.Body
}

// Find returns the skills, by name, from dir up to the top of its checkout and
// from home. Of two with one name the nearer wins.
func Find(dir, home string) []*Skill {
	var skills []*Skill
	seen := map[string]bool{}
	scan := func(base, root string) {
		for _, s := range slices.Concat(in(base+"/.agents/skills", root), in(base+"/.claude/skills", root)) {
			if !seen[s.Name] {
				seen[s.Name], skills = true, append(skills, s)
			}
		}
	}
	dirs := checkout.Dirs(dir)
	for _, base := range dirs {
		if base != home {
			scan(base, dirs[len(dirs)-1])
		}
	}
	if home != "" {
		scan(home, "")
	}
	slices.SortFunc(skills, func(a, b *Skill) int { return cmp.Compare(a.Name, b.Name) })
	return skills
}

// in returns the skills in a folder, which lies in the checkout at root, if any.
func in(shelf, root string) []*Skill {
	if info, err := os.Stat(shelf); err != nil || !info.IsDir() {
		return nil
	}
	var skills []*Skill
	realShelf, shelfErr := resolve(shelf, root)
	entries, _ := os.ReadDir(shelf) // What can't be listed holds no skills.
	for _, entry := range entries {
		s := &Skill{Name: entry.Name(), Path: filepath.Join(shelf, entry.Name(), fileName)}
		info, err := os.Lstat(s.Path)
		if errors.Is(err, fs.ErrNotExist) {
			// It works in lower case on the Mac where it was written.
			s.Path = filepath.Join(shelf, s.Name, strings.ToLower(fileName))
			info, err = os.Lstat(s.Path)
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			continue
		}
		if root != "" {
			s.inCheckout, _ = filepath.Rel(root, s.Path) // Both are absolute.
		}
		// Following links costs more than all the rest, and few skills have any.
		if err == nil && shelfErr == nil && entry.IsDir() && info.Mode().IsRegular() {
			s.Dir, s.realPath = filepath.Join(realShelf, s.Name), filepath.Join(realShelf, s.Name, info.Name())
		} else if err := s.followLinks(root); err != nil {
			s.Err = fmt.Errorf("%s: %w", s.Path, err)
		}
		skills = append(skills, s)
		if s.Err == nil {
			s.Err = s.read()
		}
	}
	return skills
}

// followLinks finds where the skill really is. One from a checkout must lie inside
// root: its text goes to a provider and its folder is opened to the sandbox.
func (s *Skill) followLinks(root string) error {
	dir, err := resolve(filepath.Dir(s.Path), root)
	if err == nil {
		s.realPath, err = resolve(s.Path, root)
	}
	if err != nil {
		return err
	}
	if info, err := os.Stat(s.realPath); err == nil && !info.Mode().IsRegular() {
		return errors.New("not a file")
	}
	s.Dir = dir
	return nil
}

func resolve(path, root string) (string, error) {
	if root != "" && (!checkout.Holds(root, path) || checkout.Holds(filepath.Join(root, ".git"), path)) {
		return "", fault.Errorf("links to outside the project").WithHint("link it from ~/.agents/skills instead")
	}
	return filepath.EvalSymlinks(path)
}

func (s *Skill) read() error {
	data, err := text.ReadFile(s.Path, maxFile)
	if err != nil {
		return err
	}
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
		return fault.Errorf("%s: no description", s.Path).
			WithHint(`begin the file with the lines "---", "description: when to use this skill" and "---"`)
	}
	return nil
}
