package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"dsr/internal/forge"
)

// gitlabFolder is where on its host the stand-in is served from.
const gitlabFolder = "/lab"

func (s *standIn) routeGitLab(mux *http.ServeMux) {
	const api = gitlabFolder + "/api/v4"
	s.handle(mux, "GET "+api+"/version", "", func(r request) { r.answer(http.StatusOK, object{"version": "18.0.0"}) })
	const project, former = api + "/projects/group%2Fteam%2Fshop", api + "/projects/group%2Fteam%2F" + formerName
	mux.Handle(former, moved(former, project, http.StatusMethodNotAllowed))
	mux.Handle(former+"/", moved(former, project, http.StatusMethodNotAllowed))
	route := func(method, path, parameters string, serve func(request)) {
		s.handle(mux, method+" "+project+path, parameters, func(r request) {
			if !s.gitlabRefuses(r) {
				serve(r)
			}
		})
	}
	const paging, merge = "per_page page ", "/merge_requests/{pull}"
	route("GET", "", "", func(r request) {
		project := object{"path_with_namespace": "group/team/shop", "default_branch": "main", "ci_config_path": "ci/main.yml"}
		if s.quirk == Fork {
			project["forked_from_project"] = object{"path_with_namespace": "upstream/shop"}
		}
		r.answer(http.StatusOK, project)
	})
	route("GET", "/merge_requests", paging+"state order_by sort", func(r request) {
		r.page("", s.listed(r.FormValue("state") == "opened", s.mergeRequest))
	})
	route("POST", "/merge_requests", "title description source_branch target_branch", s.gitlabCreate)
	route("PUT", merge, "title description target_branch state_event", func(r request) {
		r.pull.Title, r.pull.Body = r.text("title"), strings.TrimSpace(r.text("description"))
		r.pull.Base = cmp.Or(r.text("target_branch"), r.pull.Base)
		if r.text("state_event") == "close" {
			r.pull.State = forge.Closed
		}
		r.answer(http.StatusOK, s.mergeRequest(r.pull))
	})
	route("GET", merge, "", s.headPipeline)
	route("GET", "/repository/commits/{commit}", "", func(r request) {
		r.answer(http.StatusOK, object{"parent_ids": strings.Fields(s.git("rev-parse", r.PathValue("commit")+"^@"))})
	})
	route("GET", merge+"/discussions", paging, s.discussions)
	route("POST", merge+"/notes", "body", s.comment)
	route("POST", merge+"/discussions/{thread}/notes", "body", s.reply)
	route("GET", "/members/all/{user}", "", func(r request) {
		level, isMember := map[string]int{"1": 50, "2": 30}[r.PathValue("user")]
		if !isMember {
			r.refuse(http.StatusNotFound, "404 Not found")
			return
		}
		r.answer(http.StatusOK, object{"access_level": level, "state": "active"})
	})
	route("GET", "/pipelines/{job}/jobs", paging+"scope include_retried", s.gitlabJobs)
	route("GET", "/pipelines/{job}/bridges", paging+"scope", func(r request) { r.page("", nil) })
	route("GET", "/jobs/{job}/trace", "", func(r request) { s.serveLog(r.w, r.Request) })
}

// gitlabRefuses answers a request that GitLab would not carry out, or would take for an order.
func (s *standIn) gitlabRefuses(r request) bool {
	quickAction := regexp.MustCompile(`(?m)^/[a-z]+( |$)`)
	closesInJira := regexp.MustCompile(`\b(?i:clos|fix|resolv|implement)(e|es|ed|s|ing)?:? +[A-Z][A-Z0-9_]+-\d`)
	text := r.text("description") + r.text("body")
	switch {
	case utf8.RuneCountInString(text) > 1_000_000 || utf8.RuneCountInString(r.text("title")) > 255:
		r.answer(http.StatusBadRequest, object{"message": object{"title": []string{"is too long"}}})
	case quickAction.MatchString(text) || closesInJira.MatchString(text):
		r.refuse(http.StatusBadRequest, "GitLab would have carried out a quick action, or closed an issue in Jira")
	case s.quirk == Throttled:
		s.quirk = ""
		r.w.Header().Set("Retry-After", "0")
		http.Error(r.w, "Retry later", http.StatusTooManyRequests)
	default:
		return false
	}
	return true
}

// headPipeline answers with a pipeline for merged results, which stays after a push. Its id is that of its last job.
func (s *standIn) headPipeline(r request) {
	var pipeline object
	for id, job := range s.jobs {
		if job.pull == r.pull.Number {
			ref := fmt.Sprintf("refs/merge-requests/%d/merge", job.pull)
			pipeline = object{"id": id, "sha": job.merge, "ref": ref, "status": "failed"}
		}
	}
	r.answer(http.StatusOK, object{"head_pipeline": pipeline})
}

func gitlabUser(name string) object { return object{"id": userID(name), "username": name} }

func (s *standIn) mergeRequest(p *forge.Pull) object {
	return object{
		"iid": p.Number, "web_url": p.URL, "state": strings.Replace(string(p.State), "open", "opened", 1),
		"draft": strings.HasPrefix(p.Title, "Draft:"), "title": p.Title, "description": p.Body,
		"author": gitlabUser(Owner), "source_branch": p.Branch, "target_branch": p.Base, "sha": s.head(p.Branch),
		"source_project_id": 1, "target_project_id": 1, "created_at": p.Created,
	}
}

func (s *standIn) gitlabCreate(r request) {
	pull := &forge.Pull{
		Title: r.text("title"), Body: strings.TrimSpace(r.text("description")),
		Branch: r.text("source_branch"), Base: r.text("target_branch"),
	}
	problem := s.open(pull)
	if problem != "" {
		r.answer(http.StatusConflict, object{"message": []string{problem}})
		return
	}
	r.answer(http.StatusCreated, s.mergeRequest(pull))
}

func (s *standIn) discussions(r request) {
	var list []object
	threads := map[int]object{}
	for _, c := range s.comments {
		if c.pull != r.pull.Number {
			continue
		}
		note := object{"id": c.id, "body": c.body, "author": gitlabUser(c.user), "created_at": c.created, "system": false}
		if c.approves {
			note["system"], note["body"] = true, "approved this merge request"
		}
		if c.path != "" {
			note["position"] = object{"new_path": c.path, "new_line": c.line, "old_line": nil}
		}
		if c.thread == c.id {
			threads[c.id] = object{"id": strconv.Itoa(c.id), "individual_note": c.path == "", "notes": []object{}}
			list = append(list, threads[c.id])
		}
		threads[c.thread]["notes"] = append(threads[c.thread]["notes"].([]object), note)
	}
	r.page("", list)
}

func (s *standIn) gitlabJobs(r request) {
	last, _ := strconv.Atoi(r.PathValue("job"))
	r.page("", s.jobsOn(s.jobs[last].commit, func(id int, name string) object {
		return object{"id": id, "name": name, "status": "failed", "failure_reason": "script_failure"}
	}))
}
