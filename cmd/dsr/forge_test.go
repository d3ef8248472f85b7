package main

// The script command `forge` serves the repository of the current folder as its remote origin:
//
//	forge start KIND                   Start github, gitlab or gitea, push main, and set the forge's token.
//	                                   $REMOTE is the repository's URL, and $PUSH that with the token.
//	                                   $FORMER is the URL that it had before it was renamed.
//	                                   $TOKEN may write, $READ_TOKEN only read, and $FORGE_URL is the front page.
//	forge comment USER N TEXT          USER is owner, writer or stranger, and N a pull request's number.
//	forge line USER N PATH LINE TEXT
//	forge approve USER N TEXT
//	forge fail N JOB LOG
//	forge merge N
//	forge quirk NAME                   Put a stand-in in one of the states that forgetest.Quirk lists, or in none.
//	forge close N
//	forge edit N TITLE MORE            Set a title, and add to the description.
//	forge pulls                        Print all pull requests as JSON.
//	forge body N                       Print a description.
//	forge said N                       Print what was said, each comment after a line "== USER PATH".

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"dsr/internal/forge"
	"dsr/internal/forge/forgetest"
)

// scriptT lets a script stand in for a test.
type scriptT struct{ *testscript.TestScript }

func (s scriptT) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprint(args...)) }
func (s scriptT) Cleanup(f func())  { s.Defer(f) }

func (w *world) forge(args []string) {
	switch host := w.host; args[0] {
	case "start":
		w.startForge(forge.Kind(args[1]))
	case "comment":
		host.Comment(args[1], w.number(args[2]), args[3])
	case "line":
		host.CommentOnLine(args[1], w.number(args[2]), args[3], w.number(args[4]), args[5])
	case "approve":
		host.Approve(args[1], w.number(args[2]), args[3])
	case "fail":
		host.FailJob(w.number(args[1]), args[2], args[3])
	case "merge":
		host.Merge(w.number(args[1]))
	case "quirk":
		host.SetQuirk(forgetest.Quirk(args[1]))
	default:
		w.callForge(args)
	}
}

func (w *world) startForge(kind forge.Kind) {
	w.host = forgetest.Start(scriptT{w.TestScript}, kind)
	w.Setenv(map[forge.Kind]string{
		forge.GitHub: "GH_TOKEN", forge.GitLab: "GITLAB_TOKEN", forge.Gitea: "GITEA_TOKEN",
	}[kind], w.host.Token)
	w.Setenv("TOKEN", w.host.Token)
	w.Setenv("READ_TOKEN", w.host.ReadToken)
	w.Setenv("FORGE_URL", w.host.URL)
	w.Setenv("REMOTE", w.host.Remote())
	w.Setenv("FORMER", w.host.FormerRemote())
	w.Setenv("PUSH", w.host.PushURL())
	w.Check(w.Exec("git", "config", "--global", "user.name", "test"))
	w.Check(w.Exec("git", "config", "--global", "user.email", "test@example.com"))
	w.Check(w.Exec("git", "remote", "add", "origin", w.host.Remote()))
	w.Check(w.Exec("git", "push", "-q", w.host.PushURL(), "main"))
	w.Check(w.Exec("git", "fetch", "-q"))
}

func (w *world) callForge(args []string) {
	ctx := context.Background()
	api := w.host.Connect(w.host.Token, func(string) {})
	pulls, err := api.Pulls(ctx, time.Time{})
	w.Check(err)
	if args[0] == "pulls" {
		w.Check(json.NewEncoder(w.Stdout()).Encode(append([]forge.Pull{}, pulls...)))
		return
	}
	pull := pulls[slices.IndexFunc(pulls, func(p forge.Pull) bool { return p.Number == w.number(args[1]) })]
	switch args[0] {
	case "close":
		pull.State = forge.Closed
		w.Check(api.Update(ctx, pull))
	case "edit":
		pull.Title, pull.Body = args[2], strings.ReplaceAll(pull.Body+"\n"+args[3], "\n", "\r\n")
		w.Check(api.Update(ctx, pull))
	case "body":
		fmt.Fprintln(w.Stdout(), pull.Body)
	case "said":
		comments, err := api.Comments(ctx, pull)
		w.Check(err)
		for _, comment := range comments {
			fmt.Fprintf(w.Stdout(), "== %s %s\n%s\n", comment.Author.Name, comment.Path, comment.Body)
		}
	default:
		w.Fatalf("bad usage; see the top of forge_test.go")
	}
}
