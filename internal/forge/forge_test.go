package forge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dsr/internal/fault"
	"dsr/internal/forge"
	"dsr/internal/forge/forgetest"
	"dsr/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(fault.Text(err))
	}
	return value
}

// Every forge must keep the same promises. Lists here are longer than a page.
func TestForges(t *testing.T) {
	for _, kind := range []forge.Kind{forge.GitHub, forge.GitLab, forge.Gitea} {
		t.Run(string(kind), func(t *testing.T) {
			if kind == forge.Gitea {
				testenv.Need(t, "gitea")
			}
			host := forgetest.Start(t, kind)
			pushBranches(t, host, 5)
			site := must(forge.Locate(t.Context(), host.Remote(), forge.Site{}, func(string) string { return "" }))
			if site != host.Site {
				t.Fatalf("located %+v", site)
			}
			writer := site.Connect(host.Token, func(s string) { t.Error(s) })
			reader := site.Connect(host.ReadToken, func(s string) { t.Error(s) })
			pulls := testPulls(t, host, writer, reader)
			testComments(t, host, writer, reader, pulls[0])
			testJobs(t, host, reader, pulls[0])
			testRefusals(t, host, writer, reader, pulls[0])
			testFormerPath(t, host)
			if host.SetQuirk != nil {
				testQuirks(t, host)
			}
		})
	}
}

func testFormerPath(t *testing.T, host forgetest.Host) {
	site := must(forge.Locate(t.Context(), host.FormerRemote(), forge.Site{}, func(string) string { return "" }))
	repo := must(site.Connect(host.ReadToken, nil).Repository(t.Context()))
	if site.Repo == host.Repo || repo.Path != host.Repo || repo.Parent != "" {
		t.Errorf("%s leads to %+v", site.Repo, repo)
	}
}

func testQuirks(t *testing.T, host forgetest.Host) {
	var notices []string
	api := host.Connect(host.Token, func(notice string) { notices = append(notices, notice) })
	host.SetQuirk(forgetest.Throttled)
	must(0, api.Reply(t.Context(), forge.Pull{Number: 1}, "", "x"))
	if len(notices) != 1 || !strings.Contains(notices[0], "trying again") {
		t.Errorf("at a rate limit, it said %q", notices)
	}
	host.SetQuirk(forgetest.Fork)
	if repo := must(api.Repository(t.Context())); repo.Parent != "upstream/shop" {
		t.Errorf("a fork is %+v", repo)
	}
}

func pushBranches(t *testing.T, host forgetest.Host, n int) {
	lab := testenv.NewLab(t)
	lab.Commit()
	lab.Run("git", "branch", "-M", "main")
	lab.Run("git", "push", host.PushURL(), "main")
	for i := range n {
		lab.Run("git", "checkout", "-b", fmt.Sprint("dsr/", i), "main")
		lab.Write("repo/new.txt", fmt.Sprintln(i))
		lab.Commit()
	}
	lab.Run("git", "push", "--all", host.PushURL())
}

func testPulls(t *testing.T, host forgetest.Host, writer, reader forge.Forge) []forge.Pull {
	ctx := t.Context()
	base := must(reader.Repository(ctx)).DefaultBranch
	var pulls []forge.Pull
	for i := range 5 {
		pull := forge.Pull{Title: "登录", Body: "body", Branch: fmt.Sprint("dsr/", i), Base: base, Draft: i == 1}
		if i == 0 {
			pull.Title, pull.Body = strings.Repeat("x", forge.MaxTitle), strings.Repeat("x", forge.MaxBody)
		}
		pulls = append(pulls, must(writer.Create(ctx, pull)))
	}
	pulls[0].Title, pulls[0].Body = "short", "short"
	pulls[1].Body, pulls[1].Base = "edited", "dsr/0"
	pulls[2].State = forge.Closed
	for _, pull := range pulls[:3] {
		must(0, writer.Update(ctx, pull))
	}
	host.Merge(pulls[3].Number)

	var got []string
	for _, p := range must(reader.Pulls(ctx, time.Now().Add(-time.Hour))) {
		got = append(got, fmt.Sprintln(p.Number, p.State, p.Draft, p.Title, p.Body, p.Branch, p.Base, p.Author.Name))
	}
	const want = `1 open false short short dsr/0 main owner
2 open true 登录 edited dsr/1 dsr/0 owner
3 closed false 登录 body dsr/2 main owner
4 merged false 登录 body dsr/3 main owner
5 open false 登录 body dsr/4 main owner
`
	if strings.Join(got, "") != want {
		t.Errorf("got\n%s", strings.Join(got, ""))
	}
	if open := must(reader.Pulls(ctx, time.Now().Add(time.Hour))); len(open) != 3 {
		t.Errorf("of those made earlier, got %+v", open)
	}
	return pulls
}

func testComments(t *testing.T, host forgetest.Host, writer, reader forge.Forge, pull forge.Pull) {
	ctx := t.Context()
	host.Comment(forgetest.Owner, pull.Number, "a")
	host.Comment(forgetest.Stranger, pull.Number, "b")
	host.Approve(forgetest.Writer, pull.Number, "fine")
	for _, body := range []string{"c", "d", "e", "f", "g"} {
		host.CommentOnLine(forgetest.Writer, pull.Number, "new.txt", 1, body)
	}
	var got []string
	ids := map[string]bool{}
	for _, c := range must(reader.Comments(ctx, pull)) {
		if c.Settled {
			continue
		}
		ids[c.ID] = true
		got = append(got, fmt.Sprint(c.Body, " ", c.Path, ":", c.Line, " ", must(reader.CanWrite(ctx, c.Author))))
		must(0, writer.Reply(ctx, pull, c.Thread, "reply"))
	}
	slices.Sort(got)
	want := []string{"a :0 true", "b :0 false"}
	for _, body := range "cdefg" {
		want = append(want, string(body)+" new.txt:1 true")
	}
	if !slices.Equal(got, want) || len(ids) != len(want) {
		t.Errorf("got %q with the ids %v", got, ids)
	}
	replies := slices.DeleteFunc(must(reader.Comments(ctx, pull)), func(c forge.Comment) bool { return c.Body != "reply" })
	if len(replies) != len(want) {
		t.Fatalf("got the replies %+v", replies)
	}
	must(0, writer.Reply(ctx, pull, replies[len(replies)-1].Thread, "a reply to a reply"))
}

func testJobs(t *testing.T, host forgetest.Host, reader forge.Forge, pull forge.Pull) {
	ctx := t.Context()
	if jobs := must(reader.Jobs(ctx, pull)); len(jobs) != 0 {
		t.Errorf("before any, got %+v", jobs)
	}
	for i := range 5 {
		host.FailJob(pull.Number, fmt.Sprint("test ", i), "want 2, got 3")
	}
	jobs := must(reader.Jobs(ctx, pull))
	if len(jobs) != 5 || jobs[4].Result != forge.Failed {
		t.Fatalf("got %+v", jobs)
	}
	said := jobs[4].Summary + must(reader.Log(ctx, jobs[4]))
	if !strings.Contains(said, "want 2, got 3") || strings.Contains(said, "cleanup") {
		t.Errorf("the job said %q", said)
	}
}

func testRefusals(t *testing.T, host forgetest.Host, writer, reader forge.Forge, pull forge.Pull) {
	ctx := t.Context()
	_, duplicate := writer.Create(ctx, pull)
	_, expired := host.Connect("expired", nil).Pulls(ctx, time.Time{})
	for want, err := range map[string]error{
		"already exists":        duplicate,
		"hint: check that G":    expired,
		"hint: the token needs": reader.Reply(ctx, pull, "", "x"),
	} {
		if !strings.Contains(fault.Text(err), want) {
			t.Errorf("got %q, want %q", fault.Text(err), want)
		}
	}
}
