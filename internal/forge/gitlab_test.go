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
		`"sha": "new", "yaml_errors": "no such stage"`:       Failed,
	} {
		g := gitlabWith(map[string]string{
			"1":    `{"head_pipeline": {"id": 7, ` + pipeline + `}}`,
			"jobs": `[{"name": "test", "status": "success"}]`,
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
