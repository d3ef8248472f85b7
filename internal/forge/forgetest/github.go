package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"
	"unicode/utf8"

	"dsr/internal/forge"
)

// routeGitHub serves GitHub Enterprise Server's form of the API.
func (s *standIn) routeGitHub(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/v3/meta", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-GitHub-Request-Id", "1")
	})
	route := func(method, path, parameters string, serve func(request)) {
		s.handle(mux, method+" /api/v3/repos/"+Owner+"/shop"+path, parameters, func(r request) {
			switch {
			case r.Header.Get("X-GitHub-Api-Version") != "2022-11-28":
				r.refuse(http.StatusBadRequest, "not a supported version")
			case utf8.RuneCountInString(r.text("body")) > 65536 || utf8.RuneCountInString(r.text("title")) > 256:
				invalid(r, "too long")
			default:
				serve(r)
			}
		})
	}
	const paging = "per_page page "
	route("GET", "", "", func(r request) { r.answer(http.StatusOK, object{"default_branch": "main"}) })
	route("GET", "/pulls", paging+"state head base sort direction", func(r request) {
		r.page("", s.listed(r.FormValue("state") != "all", s.githubPull))
	})
	route("POST", "/pulls", "title head head_repo base body maintainer_can_modify draft issue", s.githubCreate)
	route("PATCH", "/pulls/{pull}", "title body state base maintainer_can_modify", func(r request) {
		r.pull.Title, r.pull.Body = r.text("title"), r.text("body")
		r.pull.Base = cmp.Or(r.text("base"), r.pull.Base)
		r.pull.State = cmp.Or(forge.State(r.text("state")), r.pull.State)
		r.answer(http.StatusOK, s.githubPull(r.pull))
	})
	route("GET", "/issues/{pull}/comments", paging+"since", s.githubComments(false, false))
	route("GET", "/pulls/{pull}/comments", paging+"sort direction since", s.githubComments(true, false))
	route("GET", "/pulls/{pull}/reviews", paging, s.githubComments(false, true))
	route("POST", "/issues/{pull}/comments", "body", s.comment)
	route("POST", "/pulls/{pull}/comments/{thread}/replies", "body", s.reply)
	route("GET", "/collaborators/{user}/permission", "", func(r request) {
		level := map[string]string{Owner: "admin", Writer: "write", Stranger: "read"}[r.PathValue("user")]
		r.answer(http.StatusOK, object{"permission": level})
	})
	route("GET", "/commits/{commit}/status", paging, func(r request) { r.page("statuses", nil) })
	route("GET", "/commits/{commit}/check-runs", paging+"check_name status filter app_id", s.githubChecks)

	store := s.startLogStore()
	route("GET", "/actions/jobs/{job}/logs", "", func(r request) {
		http.Redirect(r.w, r.Request, store+"/"+r.PathValue("job"), http.StatusFound)
	})
}

// startLogStore serves logs from another origin, which must not be sent the token.
func (s *standIn) startLogStore() (url string) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{job}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.serveLog(w, r)
		fmt.Fprint(w, "\n##[error]Process completed with exit code 1.\nPost job cleanup.\n")
	})
	server := httptest.NewServer(mux)
	s.t.Cleanup(server.Close)
	return server.URL
}

func invalid(r request, message string) {
	details := []object{{"resource": "PullRequest", "code": "custom", "message": message}}
	r.answer(http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": details})
}

func githubUser(name string) object { return object{"id": userID(name), "login": name, "type": "User"} }

func (s *standIn) githubPull(p *forge.Pull) object {
	branch := func(name string) object {
		return object{"ref": name, "label": Owner + ":" + name, "sha": s.head(name), "repo": object{"id": 1}}
	}
	pull := object{
		"number": p.Number, "html_url": p.URL, "state": p.State, "draft": p.Draft, "title": p.Title, "body": p.Body,
		"user": githubUser(Owner), "head": branch(p.Branch), "base": branch(p.Base),
		"created_at": p.Created, "merged_at": nil,
	}
	if p.State == forge.Merged {
		pull["state"], pull["merged_at"] = "closed", time.Now()
	}
	return pull
}

func (s *standIn) githubCreate(r request) {
	pull := &forge.Pull{
		Title: r.text("title"), Body: r.text("body"), Branch: r.text("head"), Base: r.text("base"),
		Draft: string(r.fields["draft"]) == "true",
	}
	problem := s.open(pull)
	if problem != "" {
		invalid(r, problem)
		return
	}
	r.answer(http.StatusCreated, s.githubPull(pull))
}

func (s *standIn) githubComments(onLines, reviews bool) func(request) {
	return func(r request) {
		var list []object
		for _, c := range s.comments {
			if c.pull != r.pull.Number || (c.path != "") != onLines || c.approves != reviews {
				continue
			}
			o := object{"id": c.id, "user": githubUser(c.user), "body": c.body, "html_url": fmt.Sprint(r.pull.URL, "#", c.id)}
			if reviews {
				o["state"], o["submitted_at"] = "APPROVED", c.created
			} else {
				o["created_at"] = c.created
			}
			if onLines {
				o["path"], o["line"], o["original_line"], o["diff_hunk"] = c.path, nil, c.line, "@@ -1 +1 @@"
			}
			if c.thread != c.id {
				o["in_reply_to_id"] = c.thread
			}
			list = append(list, o)
		}
		r.page("", list)
	}
}

func (s *standIn) githubChecks(r request) {
	var list []object
	for id, job := range s.jobs {
		if job.commit == r.PathValue("commit") {
			list = append(list, object{
				"id": id, "name": job.name, "status": "completed", "conclusion": "failure",
				"output": object{"title": nil, "summary": nil}, "app": object{"slug": "github-actions"},
			})
		}
	}
	r.page("check_runs", list)
}
