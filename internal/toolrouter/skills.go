package toolrouter

import (
	"fmt"
	"strings"
	"unicode"

	"dsr/internal/config"
)

// CheckPrompt returns the error that [Session.Expand] would.
func (r *Router) CheckPrompt(prompt string) error {
	_, err := r.Session(SessionOptions{}).Expand(prompt)
	return err
}

// Expand replaces the "/skill:NAME" that a prompt starts with by that skill's
// instructions. Any other prompt is returned as it is.
func (s *Session) Expand(prompt string) (string, error) {
	name, ok := strings.CutPrefix(strings.TrimSpace(prompt), "/"+KindSkill.ID(""))
	if !ok {
		return prompt, nil
	}
	var rest string
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, rest = name[:end], strings.TrimSpace(name[end:])
	}
	e, err := s.router.skill(name)
	if err == nil {
		err = s.forbids(e)
	}
	if err != nil {
		return "", fmt.Errorf("/skill:%s: %w", name, err)
	}
	instructions, err := s.load(e)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(instructions + "\n\n" + rest), nil
}

// ReadWhole notes that all of a file, given by its path without links, has
// reached the model. If it is a SKILL.md, that skill is loaded.
func (s *Session) ReadWhole(realPath string) {
	for _, e := range s.router.skills {
		if e.skill.Err == nil && s.forbids(e) == nil && e.skill.IsFile(realPath) {
			s.changeSkill(e, Loaded)
		}
	}
}

// load returns a skill's instructions, which the caller must give to the model.
func (s *Session) load(e *entry) (string, error) {
	if s.state(e.id) != Loaded {
		s.changeSkill(e, Selected)
	}
	if e.skill.Err != nil {
		s.changeSkill(e, Failed)
		return "", e.loadError()
	}
	s.changeSkill(e, Loaded)
	return fmt.Sprintf("Follow the skill %q. The files that it mentions are in %s.\n\n%s", e.name, e.skill.Dir,
		e.skill.Body), nil
}

func (s *Session) changeSkill(e *entry, state string) {
	if e.rule.Policy != config.Unmanaged {
		s.change(e.id, state)
	}
}

// advertised returns the skills that the agent is told of without a search.
func (s *Session) advertised() []*entry {
	var list []*entry
	for _, e := range s.router.skills {
		if state := s.state(e.id); e.findable() && (state == Selected || e.upFront() && state != Inactive) {
			list = append(list, e)
		}
	}
	return list
}
