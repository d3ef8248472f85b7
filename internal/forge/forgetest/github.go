package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"dsr/internal/forge"
)

// routeGitHub serves GitHub Enterprise Server's form of the API.
func (s *standIn) routeGitHub(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/v3/meta", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-GitHub-Request-Id", "1")
	})
	const repo, former = "/api/v3/repos/" + Owner + "/shop", "/api/v3/repos/" + Owner + "/" + formerName
	mux.Handle(former, moved(former, repo, http.StatusTemporaryRedirect))
	mux.Handle(former+"/", moved(former, repo, http.StatusTemporaryRedirect))
	route := func(method, path, parameters string, serve func(request)) {
		s.handle(mux, method+" "+repo+path, parameters, func(r request) {
			if !s.githubRefuses(r, path) {
				serve(r)
			}
		})
	}
	const paging = "per_page page "
	route("GET", "", "", func(r request) {
		repository := object{"full_name": Owner + "/shop", "default_branch": "main"}
		if s.quirk == Fork {
			repository["parent"] = object{"full_name": "upstream/shop"}
		}
		r.answer(http.StatusOK, repository)
	})
	route("GET", "/pulls", paging+"state head base sort direction", func(r request) {
		r.page("", s.listed(r.FormValue("state") != "all", s.githubPull))
	})
	route("POST", "/pulls", "title head head_repo base body maintainer_can_modify draft issue", s.githubCreate)
	route("PATCH", "/pulls/{pull}", "title body state base maintainer_can_modify", func(r request) {
		if r.text("base") != "" && (r.pull.State != forge.Open || r.text("state") == "closed") {
			invalid(r, "Cannot change the base branch of a closed pull request.")
			return
		}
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
	s.routeActions(route)
}

// githubRefuses answers a request that GitHub would not carry out, and reports whether this is one.
func (s *standIn) githubRefuses(r request, path string) bool {
	switch {
	case r.UserAgent() == "":
		r.refuse(http.StatusForbidden, "Please make sure your request has a User-Agent header")
	case r.Header.Get("X-GitHub-Api-Version") != "2022-11-28":
		r.refuse(http.StatusBadRequest, "not a supported version")
	case utf8.RuneCountInString(r.text("body")) > 65536 || utf8.RuneCountInString(r.text("title")) > 256:
		invalid(r, "too long")
	case s.quirk == Throttled:
		s.quirk = ""
		r.w.Header().Set("Retry-After", "0")
		r.refuse(http.StatusForbidden, "You have exceeded a secondary rate limit.")
	case s.quirk == Locked && r.Method == http.MethodPost && r.PathValue("pull") == "1":
		r.refuse(http.StatusForbidden, "Unable to create comment because issue is locked.")
	case s.quirk == Reviewing && strings.HasSuffix(path, "/replies"):
		invalid(r, "user_id can only have one pending review per pull request")
	case s.quirk == FineGrained && strings.HasSuffix(path, "/check-runs"):
		r.refuse(http.StatusForbidden, "Resource not accessible by personal access token")
	case s.quirk == Outsider && strings.HasSuffix(path, "/permission"):
		r.refuse(http.StatusForbidden, "Must have push access to view collaborator permission.")
	default:
		return false
	}
	return true
}

// routeActions serves one workflow run for a commit that has jobs. Its id is one more than that of the first.
func (s *standIn) routeActions(route func(method, path, parameters string, serve func(request))) {
	route("GET", "/actions/runs", "per_page page head_sha", func(r request) {
		runs := s.jobsOn(r.FormValue("head_sha"), func(id int, _ string) object { return object{"id": id + 1} })
		r.page("workflow_runs", runs[:min(len(runs), 1)])
	})
	route("GET", "/actions/runs/{run}/jobs", "per_page page filter", func(r request) {
		run, _ := strconv.Atoi(r.PathValue("run"))
		r.page("jobs", s.jobsOn(s.jobs[run-1].commit, func(id int, name string) object {
			return object{"id": id, "run_id": run, "name": name, "status": "completed", "conclusion": "failure"}
		}))
	})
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
	r.page("check_runs", s.jobsOn(r.PathValue("commit"), func(id int, name string) object {
		return object{
			"id": id, "name": name, "status": "completed", "conclusion": "failure",
			"output": object{"title": nil, "summary": nil}, "app": object{"slug": "github-actions"},
		}
	}))
}
