package correct

import "dsr/internal/toolname"

// The names below are those of Claude Code, Codex, opencode, pi, Gemini CLI,
// Anthropic's text editor tool and the harnesses in testdata. Case and separators
// don't count, so file_path also stands for filePath. A name that is not listed is
// tried again without its filler words, so write_to_file stands for write.

// alias gives the other names of a tool or an argument. An argument's own name may
// be one that only [call.translate] knows.
type alias struct{ own, others string }

const (
	// namespaces may come before a tool's name.
	namespaces = "functions function default_api tools tool container repo_browser"
	// wrappers may hold all of the arguments.
	wrappers = "arguments args parameters params input tool_input operations"
	// remarks are for the user of another harness, and change nothing that a tool does.
	remarks = "description explanation justification instruction instructions reason thought summary security_risk"
	// safeguards are switches that forbid something when they are off.
	safeguards = "overwrite force create clobber apply"
	// otherDeeds are words by which an unknown tool's name says that it does not do what its arguments suggest.
	otherDeeds = "mcp remote ssh docker append prepend insert preview dry check validate explain suggest kill stop"

	toolFillers     = "file files text content contents in to tool"
	argumentFillers = "target relative absolute workspace search string str text content num number n in"

	// textEditor is no tool of dsr's: its command picks one.
	textEditor = "str_replace_based_edit_tool"
	trees      = "tree directory_tree"
	listings   = "ls list list_dir list_directory list_files " + trees
)

var toolAliases = []alias{
	{toolname.Bash, "shell sh shell_command exec exec_command local_shell run_shell_command run_command run command " +
		"execute execute_command execute_bash terminal run_terminal run_terminal_cmd run_terminal_command"},
	{toolname.Read, "view open cat read_many_files read_multiple_files " + listings},
	{toolname.Write, "create save"},
	{toolname.Edit, "multi_edit replace str_replace replace_string search_replace"},
	{toolname.Grep, "grep_search search find_in_files rg ripgrep"},
	{toolname.Glob, "find file_search glob_search"},
	{toolname.ApplyPatch, "patch"},
	{toolname.Subagent, "task agent"},
	{textEditor, textEditor + " str_replace_editor editor"},
}

// A shape tells which tool an unknown name stands for: the name has one of the words, and
// the call has each of the arguments, under one of its names.
type shape struct {
	tool, words string
	arguments   []string
}

var shapes = []shape{
	{textEditor, "edit editor write", []string{"command", "path " + paths}},
	{toolname.Edit, "", []string{"path " + paths, "old", "new"}},
	{toolname.Edit, "edit replace patch", []string{"edits replacements"}},
	{toolname.Write, "write create save", []string{paths, "content contents"}},
	{toolname.Bash, "bash shell terminal command cmd job", []string{"command cmd command_line"}},
	{toolname.Grep, "grep search", []string{"pattern regex"}},
	{toolname.Glob, "glob find", []string{"pattern glob"}},
	{toolname.Read, "read view list", []string{"path " + paths}},
	{toolname.Subagent, "agent subagent", []string{"prompt task"}},
}

// dialect is what other harnesses call the arguments of one tool.
type dialect struct {
	tool      string
	arguments []alias
	// ignored arguments go without a word. They ask for what the tool does anyway, or
	// for less than it gives, or for a right that no call can have.
	ignored string
}

const paths = "file_path file filename dir_path directory_path dir directory folder"

var dialects = []dialect{
	{
		tool: toolname.Bash,
		arguments: []alias{
			{"command", "cmd command_line script input"},
			{"timeout", "timeout_seconds timeout_secs"},
			{"timeout_ms", ""},
			{"workdir", "cwd dir_path dir directory working_dir working_directory"},
			{"background", "run_in_background is_background"},
		},
		ignored: "shell login tty yield_time_ms max_output_tokens prefix_rule " +
			"sandbox_permissions with_escalated_permissions additional_permissions dangerously_disable_sandbox",
	},
	{
		tool: toolname.Read,
		arguments: []alias{
			{"path", paths + " paths file_paths files include"},
			{"offset", "start_line line_start line_offset start line"},
			{"limit", "max_lines lines line_count"},
			{"end_line", "line_end end"},
			{"view_range", ""},
			{"recursive", ""},
		},
		ignored: "allow_large ignore depth file_filtering_options respect_git_ignore max_characters",
	},
	{
		tool: toolname.Write,
		arguments: []alias{
			{"path", paths},
			{"content", "contents file_text file_content text"},
			{"mode", ""},
			{"overwrite", ""},
		},
	},
	{
		tool: toolname.Edit,
		arguments: []alias{
			{"path", paths},
			{"old_string", "old search find"},
			{"new_string", "new replace replacement insert_text"},
			{"replace_all", "allow_multiple"},
			{"count", "expected_replacements"},
			{"edits", "edit replacements"},
		},
		ignored: "line_hint",
	},
	{
		tool: toolname.Grep,
		arguments: []alias{
			{"pattern", "query regex"},
			{"path", paths},
			{"glob", "include include_pattern file_pattern"},
			{"exclude", "exclude_pattern"},
			{"context", "-C context_lines"},
			{"after", "-A context_after after_context lines_after"},
			{"before", "-B context_before before_context lines_before"},
			{"ignore_case", "-i case_insensitive"},
			{"case_sensitive", ""},
			{"literal", "fixed_strings"},
			{"is_regex", "is_regexp"},
			{"names_only", ""},
			{"output_mode", ""},
			{"type", ""},
		},
		ignored: "-n -o limit head_limit max_results max_matches total_max_matches max_matches_per_file",
	},
	{
		tool:      toolname.Glob,
		arguments: []alias{{"pattern", "glob glob_pattern query"}, {"path", paths}, {"type", ""}},
		ignored:   "limit case_sensitive respect_git_ignore respect_gemini_ignore",
	},
	{
		tool:      toolname.ApplyPatch,
		arguments: []alias{{"input", "patch patch_text diff command"}},
	},
	{
		tool:      toolname.Subagent,
		arguments: []alias{{"prompt", "task"}, {"agent", "subagent_type agent_type agent_id agent_name"}, {"tier", "model"}},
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
