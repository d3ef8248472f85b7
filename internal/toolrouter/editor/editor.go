// Package editor is the terminal editor for the policies of tools and skills.
package editor

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"dsr/internal/config"
	"dsr/internal/render"
	"dsr/internal/text"
	"dsr/internal/toolrouter"
)

// Choice is a policy that the user gave to an id, which may hold a glob.
type Choice struct {
	ID     string
	Policy config.Policy
}

// Run shows the editor, and returns what the user chose to save.
func Run(
	ctx context.Context, in io.Reader, out io.Writer, cfg *config.Loaded, inventory toolrouter.Inventory,
) ([]Choice, error) {
	m := newModel(cfg, inventory, render.ScreenOf(out))
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out), tea.WithoutSignalHandler())
	_, err := program.Run()
	if err != nil || !m.save {
		return nil, err
	}
	return m.choices(), nil
}

type row struct {
	id, label, category, summary string
	// policy is the one in effect, and chosen the user's new one, if any.
	policy, chosen config.Policy
	// server is the row that stands for all the tools of this one's server.
	server *row
	// ownRule is set if a policy for the server won't reach this row.
	ownRule bool
}

func (r *row) shown() config.Policy {
	switch {
	case r.chosen != "":
		return r.chosen
	case r.server != nil && r.server.chosen != "" && r.server.chosen != config.Inherit && !r.ownRule:
		return r.server.chosen
	}
	return r.policy
}

type model struct {
	screen        render.Screen
	rows, visible []*row
	cursor, top   int
	filter        string
	filtering     bool
	// notice stays until the next key.
	notice        string
	leaving, save bool
}

func newModel(cfg *config.Loaded, inventory toolrouter.Inventory, screen render.Screen) *model {
	m := &model{screen: screen}
	add := func(item toolrouter.Item, label string, server *row) {
		m.rows = append(m.rows, &row{
			id: item.ID, label: label, category: item.Category, summary: item.Summary + item.Error,
			policy: item.Policy, server: server, ownRule: cfg.Tools[item.Name].Policy != "",
		})
	}
	for _, s := range inventory.Servers {
		id := toolrouter.KindTool.ID(s.Glob)
		server := &row{id: id, label: s.Glob, policy: toolrouter.PolicyOf(cfg, id),
			summary: fmt.Sprintf("Every tool of the server (%s)", s.State)}
		m.rows = append(m.rows, server)
		for _, item := range inventory.Tools {
			if item.Server == s.Name {
				add(item, "  "+item.Name, server)
			}
		}
	}
	for _, item := range inventory.Skills {
		add(item, item.ID, nil)
	}
	for _, item := range inventory.Tools {
		if item.Server == "" {
			add(item, item.Name, nil)
		}
	}
	m.visible = m.rows
	return m
}

func (m *model) choices() []Choice {
	var list []Choice
	for _, r := range m.rows {
		if r.chosen != "" {
			list = append(list, Choice{r.id, r.chosen})
		}
	}
	return list
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			m.screen.Width, m.screen.Height = msg.Width, msg.Height
		}
	case tea.KeyPressMsg:
		m.notice = ""
		switch {
		case msg.String() == "ctrl+c":
			cmd = tea.Quit
		case m.filtering:
			m.typeFilter(msg)
		default:
			cmd = m.press(msg.String())
		}
	}
	m.cursor = max(min(m.cursor, len(m.visible)-1), 0)
	m.top = max(min(m.top, m.cursor), m.cursor-m.pageSize()+1)
	return m, cmd
}

// pageSize is the height less the title, the header and two lines of help.
func (m *model) pageSize() int { return max(m.screen.Height-4, 1) }

func (m *model) press(key string) tea.Cmd {
	wasLeaving := m.leaving
	m.leaving = false
	switch key {
	case "up", "k":
		m.cursor--
	case "down", "j":
		m.cursor++
	case "pgup":
		m.cursor -= m.pageSize()
	case "pgdown":
		m.cursor += m.pageSize()
	case "home", "g":
		m.cursor = 0
	case "end", "G":
		m.cursor = len(m.visible)
	case "/":
		m.filtering = true
	case "s", "enter", "ctrl+s":
		m.save = true
		return tea.Quit
	case "esc", "q":
		switch {
		case key == "esc" && m.filter != "":
			m.setFilter("")
		case wasLeaving || len(m.choices()) == 0:
			return tea.Quit
		default:
			m.leaving, m.notice = true, "There are unsaved changes: s saves them, q again drops them."
		}
	default:
		if len(m.visible) > 0 {
			m.choose(m.visible[m.cursor], key)
		}
	}
	return nil
}

func (m *model) choose(r *row, key string) {
	policies := toolrouter.Policies()
	at := slices.Index(policies, r.shown())
	policy, ok := map[string]config.Policy{
		"a": config.Always, "o": config.OnDemand, "d": config.Disabled, "u": config.Unmanaged, "i": config.Inherit,
		"space": policies[(at+1)%len(policies)], "right": policies[(at+1)%len(policies)],
		"left": policies[(max(at, 0)+len(policies)-1)%len(policies)],
	}[key]
	switch _, refusal := toolrouter.PolicyChange(r.id, policy); {
	case !ok:
	case refusal != nil:
		m.notice, _, _ = strings.Cut(refusal.Error(), "\n")
	default:
		// Going back to what would hold anyway is no change.
		r.chosen = ""
		if policy != r.shown() {
			r.chosen = policy
		}
	}
}

func (m *model) typeFilter(key tea.KeyPressMsg) {
	switch key.String() {
	case "enter", "down":
		m.filtering = false
	case "esc":
		m.filtering = false
		m.setFilter("")
	case "backspace":
		runes := []rune(m.filter)
		m.setFilter(string(runes[:max(len(runes)-1, 0)]))
	default:
		m.setFilter(m.filter + key.Text)
	}
}

func (m *model) setFilter(filter string) {
	words := strings.Fields(strings.ToLower(filter))
	m.filter, m.cursor = filter, 0
	m.visible = slices.DeleteFunc(slices.Clone(m.rows), func(r *row) bool {
		all := strings.ToLower(strings.Join([]string{r.id, r.category, string(r.policy), r.summary}, " "))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	})
}

func (m *model) View() tea.View {
	s := m.screen
	title := s.Paint(render.Bold, "Tool policies") +
		s.Paint(render.Faint, fmt.Sprintf("  %d of %d", len(m.visible), len(m.rows)))
	if n := len(m.choices()); n > 0 {
		title += s.Paint(render.Yellow, fmt.Sprintf("  %d unsaved", n))
	}
	if m.filtering || m.filter != "" {
		title += "  /" + text.Plain(m.filter)
	}
	lines := append([]string{s.Fit(title)}, m.table()...)
	for len(lines) < m.pageSize()+2 {
		lines = append(lines, "")
	}
	second := s.Paint(render.Faint, "↑↓ move  space next policy  / filter  s save  q quit")
	if m.filtering {
		second = s.Paint(render.Faint, "type to filter  enter keep it  esc clear it")
	} else if m.notice != "" {
		second = s.Paint(render.Yellow, m.notice)
	}
	first := s.Paint(render.Faint, "a always  o on-demand  d disabled  u unmanaged  i inherit")
	lines = append(lines, s.Fit(first), s.Fit(second))
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

func (m *model) table() []string {
	s := m.screen
	faint := func(text string) string { return s.Paint(render.Faint, text) }
	cells := [][]string{{" ", faint("POLICY    "), faint("NAME"), faint("CATEGORY"), faint("SUMMARY")}}
	for i, r := range m.visible[m.top:min(m.top+m.pageSize(), len(m.visible))] {
		mark, label, policy := " ", strings.ReplaceAll(text.Plain(r.label), "\n", " "), Paint(s, r.shown())
		if m.top+i == m.cursor {
			mark, label = ">", s.Paint(render.Bold, label)
		}
		if r.chosen != "" {
			policy += "*"
		}
		cells = append(cells, []string{mark, policy, label, text.Line(r.category, 20), faint(text.Line(r.summary, s.Width))})
	}
	return s.Columns("", cells)
}

// Paint returns a policy in its colour.
func Paint(s render.Screen, policy config.Policy) string {
	ink := render.Faint
	switch policy {
	case config.Always:
		ink = render.Green
	case config.OnDemand:
		ink = render.Cyan
	case config.Disabled:
		ink = render.Red
	case config.Unmanaged:
		ink = render.Magenta
	}
	return s.Paint(ink, string(policy))
}
