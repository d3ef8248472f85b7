package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"

	"dsr/internal/cli"
	"dsr/internal/config"
	"dsr/internal/fault"
	"dsr/internal/render"
	"dsr/internal/taskfile"
	"dsr/internal/text"
	"dsr/tiers"
)

func newConfigCommand(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show or change settings",
		Example: `  dsr config show
  dsr config set tiers.hard.reasoningEffort high`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newConfigShowCommand(app), newConfigSetCommand(app), newConfigSchemaCommand(app))
	return cmd
}

func newConfigShowCommand(app *cli.App) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Print the settings in effect, and where each came from",
		Example: `  dsr config show
  dsr config show --json | jq .tiers.hard`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			loaded, err := app.Config()
			if err != nil {
				return err
			}
			if asJSON {
				return render.WriteJSON(app.Stdout, settingsDocument(loaded.Settings()))
			}
			return printSettings(app.Stdout, loaded.Settings())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, `print the settings as JSON, with their "origins"`)
	return cmd
}

func printSettings(w io.Writer, settings []config.Setting) error {
	// A long value would push every origin off the screen, so it sits outside the columns.
	const widest = 36
	keyWidth := 0
	for _, s := range settings {
		keyWidth = max(keyWidth, len(config.JoinKey(s.Path)))
	}
	var b strings.Builder
	for _, s := range settings {
		value, isText := s.Value.(string)
		if !isText || value == "" || strings.Contains(value, "\n") {
			data, err := json.Marshal(s.Value)
			if err != nil {
				return err
			}
			value = cmp.Or(strings.Trim(string(data), `"`), "(none)")
		}
		fmt.Fprintf(&b, "%-*s  %-*s  %s\n", keyWidth, config.JoinKey(s.Path), widest, value, s.Origin)
	}
	_, err := io.WriteString(w, text.Plain(b.String()))
	return err
}

// settingsDocument nests settings as a config file does, and adds their origins by dotted key.
func settingsDocument(settings []config.Setting) map[string]any {
	origins := map[string]config.Origin{}
	doc := map[string]any{"origins": origins}
	for _, s := range settings {
		section, last := doc, len(s.Path)-1
		for _, key := range s.Path[:last] {
			if section[key] == nil {
				section[key] = map[string]any{}
			}
			section = section[key].(map[string]any)
		}
		section[s.Path[last]], origins[config.JoinKey(s.Path)] = s.Value, s.Origin
	}
	return doc
}

func newConfigSetCommand(app *cli.App) *cobra.Command {
	var project bool
	cmd := &cobra.Command{
		Use:   "set KEY VALUE [KEY VALUE]...",
		Short: "Change a setting; a running batch uses it for its next task",
		Long: `Change settings in your config file, or in the file that --config or --project names.
The file keeps its comments, and is saved only if the result is valid.
The value "inherit" removes a key.`,
		Example: `  dsr config set tiers.hard.reasoningEffort high
  dsr config set easyThreshold -2 hardThreshold 4
  dsr config set providers.lab '{type: llamacpp, baseURL: "http://127.0.0.1:8080/v1"}'
  dsr config set --project 'tools.mcp__docs__*.policy' always
  dsr config set tiers.hard inherit`,
		// Parsed by hand, or a value such as -2 would be taken for a flag.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := parseAroundNumbers(cmd, args)
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			if err != nil {
				return err
			}
			return setConfig(app, project, args)
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (keys []string, _ cobra.ShellCompDirective) {
			if loaded, err := config.Load(app.ConfigOptions()); err == nil && len(args)%2 == 0 {
				for _, s := range loaded.Settings() {
					keys = append(keys, config.JoinKey(s.Path))
				}
			}
			return keys, cobra.ShellCompDirectiveNoFileComp
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "change the project's dsr.yaml")
	return cmd
}

// parseAroundNumbers parses a command's flags, and leaves negative numbers among its arguments.
func parseAroundNumbers(cmd *cobra.Command, args []string) ([]string, error) {
	const shield = "\x00" // can't be part of a real argument
	args = slices.Clone(args)
	for i, arg := range args {
		if len(arg) > 1 && arg[0] == '-' && strings.Contains("0123456789.", arg[1:2]) {
			args[i] = shield + arg
		}
	}
	cmd.DisableFlagParsing = false
	if err := cmd.ParseFlags(args); err != nil {
		return nil, cmd.FlagErrorFunc()(cmd, err)
	}
	args = cmd.Flags().Args()
	for i, arg := range args {
		args[i] = strings.TrimPrefix(arg, shield)
	}
	return args, cmd.Root().PersistentPreRunE(cmd, args) // it ran before the flags were known
}

func setConfig(app *cli.App, project bool, args []string) error {
	if len(args) == 0 || len(args)%2 != 0 {
		return fault.Errorf("each key needs one value").
			WithHint("dsr config set KEY VALUE, with quotes around a value that holds spaces")
	}
	var changes []config.Change
	for pair := range slices.Chunk(args, 2) {
		change, err := config.ParseChange(pair[0], pair[1])
		if err != nil {
			return err
		}
		changes = append(changes, change)
	}
	file, layer := config.UserFile(), config.FromUser
	switch {
	case project:
		var err error
		file, err = config.ProjectPath(".")
		if err != nil {
			return err
		}
		layer = config.FromProject
	case app.ConfigFile != "":
		file, layer = app.ConfigFile, config.FromFile
	}
	if err := config.Edit(app.ConfigOptions(), file, changes...); err != nil {
		return err
	}
	fmt.Fprintln(app.Stderr, "saved", file)
	explainChanges(app, layer, changes)
	return nil
}

// explainChanges says where saved values won't do what the user may expect.
func explainChanges(app *cli.App, layer config.Layer, changes []config.Change) {
	loaded, err := config.Load(app.ConfigOptions())
	if err != nil {
		app.Warn("the settings don't load here: " + fault.Text(err))
		return
	}
	for _, change := range changes {
		if origin := loaded.Origin(change.Path...); origin.Layer.Above(layer) {
			app.Warn(fmt.Sprintf("%s overrides %s here", origin, config.JoinKey(change.Path)))
		}
		if path := change.Path; len(path) > 1 && path[0] == "tiers" && loaded.Tiers.Of(tiers.Tier(path[1])).Effort == "" {
			fmt.Fprintf(app.Stderr, "note: tiers.%s has no reasoningEffort, so the provider's default applies\n", path[1])
		}
	}
}

func newConfigSchemaCommand(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "schema [tasks|config]",
		Short: "Print the JSON Schema of task files and configs, for editors",
		Long:  "Print the JSON Schema of task files, of configs or, with no argument, one that fits both.",
		Example: `  dsr config schema tasks > tasks.schema.json
  # then start tasks.yaml with:  # yaml-language-server: $schema=tasks.schema.json`,
		ValidArgs: []string{"tasks", "config"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			return render.WriteJSON(app.Stdout, schemaOf(strings.Join(args, "")))
		},
	}
}

func schemaOf(kind string) *jsonschema.Schema {
	tasks, settings := taskfile.Schema(), config.Schema()
	switch kind {
	case "tasks":
		return tasks
	case "config":
		return settings
	}
	// Side by side, not as alternatives, so that an editor can offer every key in an empty file.
	tasks.Title, tasks.Required = "dsr task file or config", nil
	delete(settings.Properties, "defaults") // a task file's hold all of these, and more
	maps.Copy(tasks.Properties, settings.Properties)
	return tasks
}
