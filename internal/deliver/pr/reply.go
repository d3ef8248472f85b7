package pr

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"dsr/internal/forge"
	"dsr/internal/text"
	"dsr/orchestrator"
)

// sayHeldBack tells reviewers, once, why the change that they asked for was not pushed.
// They still get the usual reply when it has been.
func (c *Client) sayHeldBack(ctx context.Context, pull forge.Pull, why error) {
	reason, _, _ := strings.Cut(why.Error(), "\n")
	_, err := c.reply(ctx, pull, "held-", "dsr made a change, but could not push it: "+code(text.Line(reason, 500)))
	if err != nil && ctx.Err() == nil {
		c.notify("can't say so on the pull request: " + err.Error())
	}
}

// reply answers the feedback on a pull request whose follow-ups have ended, once, and returns how much that was.
// Where there is a change, it says ofChange, and marks the reply with the feedback's id after prefix.
func (c *Client) reply(ctx context.Context, pull forge.Pull, prefix, ofChange string) (count int, err error) {
	isHere := func(f orchestrator.Feedback) bool { return f.Pull == pull.Number }
	revisions := slices.DeleteFunc(slices.Clone(c.history.revisions), func(r *revision) bool {
		return !r.ended || !slices.ContainsFunc(r.feedback, isHere)
	})
	if len(revisions) == 0 {
		return 0, nil
	}
	comments, err := c.forge.Comments(ctx, pull)
	if err != nil {
		return 0, err
	}
	replied, err := c.repliedTo(ctx, pull, comments)
	if err != nil {
		return 0, err
	}
	for _, r := range revisions {
		threads := map[string][]orchestrator.Feedback{}
		for _, f := range r.feedback {
			answered := replied[f.ID]
			if r.changed {
				f.ID = prefix + f.ID
			}
			if isHere(f) && !answered && !replied[f.ID] {
				threads[f.Thread] = append(threads[f.Thread], f)
			}
		}
		for _, thread := range slices.Sorted(maps.Keys(threads)) {
			body := r.reply(threads[thread], ofChange)
			err := c.forge.Reply(ctx, pull, thread, body)
			// The thread was deleted, or on GitHub the token's account has a review that it has not submitted.
			if thread != "" && forge.HasStatus(err, http.StatusNotFound, http.StatusUnprocessableEntity) {
				err = c.forge.Reply(ctx, pull, "", body)
			}
			if err != nil {
				return count, err
			}
			count += len(threads[thread])
		}
	}
	return count, nil
}

// reply returns what is said to some of a revision's feedback.
func (r *revision) reply(feedback []orchestrator.Feedback, ofChange string) string {
	var ids, subjects []string
	for _, f := range feedback {
		ids = append(ids, f.ID)
		switch {
		case f.Job != "":
			subjects = append(subjects, "the failed job "+code(text.Line(f.Job, 100)))
		case f.Thread == "":
			subjects = append(subjects, "[this comment](<"+strings.Map(inURL, f.URL)+">)")
		}
	}
	about := ""
	if subjects != nil {
		about = "About " + text.List(subjects) + ":"
	}
	outcome, answer := "dsr changed nothing.", r.answer
	switch {
	case r.failure != nil:
		outcome, answer = "dsr could not do this, and pushed nothing for it.", r.failure.Message
	case r.changed:
		outcome = ofChange
	}
	return paragraphs(replyMarker(ids), about, outcome, quote(answer, maxQuote))
}

// inURL drops what would end a link's address in Markdown.
func inURL(r rune) rune {
	if r <= ' ' || r == '<' || r == '>' || r == '\\' {
		return -1
	}
	return r
}
