package mend

import "dsr/internal/toolname"

// The names below are those of Claude Code, Codex, opencode, pi, Gemini CLI and
// Anthropic's text editor tool, with their usual variants. Case and separators
// don't count, so file_path also stands for filePath.

// alias gives the other names of a tool or an argument. An argument's own name may
// be one that only [call.translate] knows.
type alias struct{ own, others string }

const (
	// namespaces may come before a tool's name.
	namespaces = "functions function default_api tools tool container repo_browser"
	// wrappers may hold all of the arguments.
	wrappers = "arguments args parameters params input tool_input"
	// remarks are for the user of another harness, and change nothing that a tool does.
	remarks = "description explanation justification instruction reason thought"

	// textEditor is no tool of dsr's: its command picks one.
	textEditor = "str_replace_based_edit_tool"
	listings   = "ls list list_dir list_directory list_files"
)

var toolAliases = []alias{
	{toolname.Bash, "shell sh shell_command exec exec_command local_shell run_shell_command run_command " +
		"execute_command execute_bash terminal"},
	{toolname.Read, "read_file view view_file open_file " + listings},
	{toolname.Write, "write_file create create_file"},
	{toolname.Edit, "multi_edit edit_file replace str_replace"},
	{toolname.Grep, "grep_search grep_files search_file_content search rg ripgrep"},
	{toolname.Glob, "find find_files"},
	{toolname.ApplyPatch, "patch"},
	{toolname.Subagent, "task agent"},
	{textEditor, textEditor + " str_replace_editor text_editor"},
}

// dialect is what other harnesses call the arguments of one tool.
type dialect struct {
	tool      string
	arguments []alias
	// ignored arguments ask for what the tool does anyway, or for less than it
	// gives, or for a right that no call can have.
	ignored string
	// ignoredIfFalse arguments ask for something that the tool lacks.
	ignoredIfFalse string
}

const paths = "file_path file filename absolute_path dir_path dir directory folder"

var dialects = []dialect{
	{
		tool: toolname.Bash,
		arguments: []alias{
			{"command", "cmd script input"},
			{"timeout", "timeout_seconds"},
			{"timeout_ms", ""},
			{"workdir", "cwd dir_path directory working_directory"},
			{"background", "run_in_background is_background"},
		},
		ignored: "shell login tty yield_time_ms max_output_tokens prefix_rule " +
			"sandbox_permissions with_escalated_permissions additional_permissions dangerously_disable_sandbox",
		ignoredIfFalse: "restart",
	},
	{
		tool: toolname.Read,
		arguments: []alias{
			{"path", paths},
			{"offset", "start_line line_start"},
			{"limit", "max_lines"},
			{"end_line", "line_end"},
			{"view_range", ""},
		},
		ignored:        "allow_large ignore depth file_filtering_options respect_git_ignore max_characters",
		ignoredIfFalse: "recursive",
	},
	{
		tool:      toolname.Write,
		arguments: []alias{{"path", paths}, {"content", "contents file_text text"}},
	},
	{
		tool: toolname.Edit,
		arguments: []alias{
			{"path", paths},
			{"old_string", "old_str old_text old"},
			{"new_string", "new_str new_text new insert_text"},
			{"replace_all", "allow_multiple"},
			{"count", "expected_replacements"},
			{"edits", ""},
		},
	},
	{
		tool: toolname.Grep,
		arguments: []alias{
			{"pattern", "query regex"},
			{"path", paths},
			{"glob", "include include_pattern"},
			{"exclude", "exclude_pattern"},
			{"context", "-C"},
			{"after", "-A"},
			{"before", "-B"},
			{"ignore_case", "-i case_insensitive"},
			{"case_sensitive", ""},
			{"literal", "fixed_strings"},
			{"names_only", ""},
			{"output_mode", ""},
			{"type", ""},
		},
		ignored:        "-n -o limit head_limit max_results total_max_matches max_matches_per_file",
		ignoredIfFalse: "multiline no_ignore",
	},
	{
		tool:      toolname.Glob,
		arguments: []alias{{"pattern", "glob query"}, {"path", paths}},
		ignored:   "limit case_sensitive respect_git_ignore respect_gemini_ignore",
	},
	{
		tool:      toolname.ApplyPatch,
		arguments: []alias{{"input", "patch patch_text diff command"}},
	},
	{
		tool:      toolname.Subagent,
		arguments: []alias{{"prompt", "task"}, {"agent", "subagent_type"}, {"tier", "model"}},
		ignored:   "run_in_background name effort",
	},
}

// fileTypes holds the types of ripgrep's --type whose files are not simply *.TYPE.
var fileTypes = []alias{
	{"*.{js,jsx,mjs,cjs,vue}", "js javascript"},
	{"*.{ts,tsx,mts,cts}", "ts typescript"},
	{"*.{py,pyi}", "py python"},
	{"*.rs", "rust"},
	{"*.rb", "ruby"},
	{"*.{c,h}", "c"},
	{"*.{cpp,cc,cxx,hpp,hh,h}", "cpp"},
	{"*.cs", "csharp"},
	{"*.{kt,kts}", "kotlin"},
	{"*.{yaml,yml}", "yaml"},
	{"*.{md,markdown}", "md markdown"},
}

// Claude Code's names for the agents and the tiers of a subagent.
var (
	agentAliases = []alias{{"", "general general-purpose"}, {"explorer", "explore"}}
	tierAliases  = []alias{{"easy", "haiku"}, {"medium", "sonnet"}, {"hard", "opus"}}
)

// lookup returns the own name for another.
func lookup(aliases []alias, name string) (own string, found bool) {
	for _, alias := range aliases {
		if among(name, alias.own) || among(name, alias.others) {
			return alias.own, true
		}
	}
	return name, false
}
