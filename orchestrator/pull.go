package orchestrator

// Push is a move of a pull request's branch on a forge. No clone need hold its commits.
type Push struct {
	Branch string `json:"branch"`
	Head   string `json:"head"`
	// Tree holds the files of Onto with all of the run's commits for this branch, and no one else's.
	Onto string `json:"onto"`
	Tree string `json:"tree"`
	// Own says that every commit between Onto and Head is the run's.
	Own bool `json:"own,omitempty"`
}

// Feedback is a comment or a failed CI job that a follow-up passes on.
type Feedback struct {
	// ID is unique in the repository. It and Thread hold only letters, digits and dashes.
	ID string `json:"id" mask:"no"`
	// Pull is the number of the pull request. A reply goes to Thread, or to the conversation.
	Pull   int    `json:"pull"`
	Thread string `json:"thread,omitempty" mask:"no"`
	// URL leads to a comment, and Job names a job.
	URL string `json:"url,omitempty"`
	Job string `json:"job,omitempty"`
}
