package forge

import (
	"fmt"
	"net/http"
	"path"
	"testing"
)

// gitlabWith returns a GitLab that answers by the last part of a request's path, and otherwise with an empty list.
func gitlabWith(answers map[string]string) gitlab {
	c := clientOf(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[path.Base(r.URL.Path)]
		if !ok {
			answer = "[]"
		}
		fmt.Fprint(w, answer)
	})
	c.site.Kind = GitLab
	return gitlab{c}
}

func TestGitLabsJobsAreThoseOfTheHead(t *testing.T) {
	for pipeline, want := range map[string]Result{
		`"sha": "new", "ref": "dsr/a"`:                       Passed,
		`"sha": "old", "ref": "dsr/a"`:                       "",
		`"sha": "old", "ref": "refs/merge-requests/1/head"`:  "",
		`"sha": "mix", "ref": "refs/merge-requests/1/merge"`: Passed,
		`"sha": "was", "ref": "refs/merge-requests/1/merge"`: "",
		`"sha": "new", "status": "failed"`:                   Passed + Failed, // by the status of another service
	} {
		g := gitlabWith(map[string]string{
			"1":    `{"head_pipeline": {"id": 7, ` + pipeline + `}}`,
			"jobs": `[{"name": "test", "status": "success"}]`,
			"mix":  `{"parent_ids": ["main", "new"]}`,
			"was":  `{"parent_ids": ["main", "old"]}`,
		})
		jobs, err := g.Jobs(t.Context(), Pull{Number: 1, Head: "new"})
		var got Result
		for _, job := range jobs {
			got += job.Result
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", pipeline, got, err, want)
		}
	}
}

func TestGitLabsInternalNotesAreLeftOut(t *testing.T) {
	const notes = `[{"notes": [{"id": 1, "internal": true}, {"id": 2, "confidential": true}, {"id": 3}]}]`
	comments, err := gitlabWith(map[string]string{"discussions": notes}).Comments(t.Context(), Pull{Number: 1})
	if err != nil || len(comments) != 1 || comments[0].ID != "note-3" {
		t.Errorf("got %+v and %v", comments, err)
	}
}

func TestAPipelineWithoutJobsStandsForItself(t *testing.T) {
	const request = `{"head_pipeline": {"sha": "new", "status": "failed", "yaml_errors": "no such stage"}}`
	jobs, err := gitlabWith(map[string]string{"1": request}).Jobs(t.Context(), Pull{Number: 1, Head: "new"})
	if err != nil || len(jobs) != 1 || jobs[0].Result != Failed || jobs[0].Summary != "no such stage" {
		t.Errorf("got %+v and %v", jobs, err)
	}
}

func TestWhoMayWriteOnGitLab(t *testing.T) {
	for member, want := range map[string]bool{
		`{"access_level": 30, "state": "active"}`:                                 true,
		`{"access_level": 20, "state": "active"}`:                                 false,
		`{"access_level": 40, "state": "blocked"}`:                                false,
		`{"access_level": 30, "state": "active", "membership_state": "awaiting"}`: false,
	} {
		got, err := gitlabWith(map[string]string{"5": member}).CanWrite(t.Context(), User{ID: 5})
		if err != nil || got != want {
			t.Errorf("%s: got %v and %v", member, got, err)
		}
	}
}

func TestGitLabsBots(t *testing.T) {
	for name, want := range map[string]bool{
		"project_12_bot_4ffca233": true, "group_3_bot": true, "service_account_group_3_ab": true, "project_lead": false,
	} {
		if (gitlabUser{Username: name}).user().Bot != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
