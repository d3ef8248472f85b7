package orchestrator

// Expect says what a task must produce.
type Expect string

// What a task can be expected to produce.
const (
	ExpectChange Expect = "change" // it fails if it changes no file
	ExpectAnswer Expect = "answer"
)

// ReviewPolicy says when a reviewer looks at a task's work.
type ReviewPolicy string

// The policies. The zero one is [ReviewAuto].
const (
	ReviewAuto   ReviewPolicy = "auto" // when the check alone can't be trusted
	ReviewAlways ReviewPolicy = "always"
	ReviewNever  ReviewPolicy = "never"
)

// Source says where a task's check came from.
type Source string

// The sources.
const (
	FromTask    Source = ""        // its task file, or a flag
	FromConfig  Source = "config"  // the config's defaults
	FromProject Source = "project" // dsr found it
)

// Evidence says how much a check shows about some work.
type Evidence string

// The kinds of evidence. Rounds of the first release have none of them.
const (
	EvidenceFixed   Evidence = "fixed"   // the check fails without the change, and passes with it
	EvidencePassing Evidence = "passing" // the check passes
	EvidenceNone    Evidence = "none"
)

// Review is a reviewer's decision.
type Review struct {
	Approved bool   `json:"approved"`
	Reasons  string `json:"reasons"`
}

// Findings are what the gates made of a round's work.
type Findings struct {
	Evidence Evidence `json:"evidence,omitempty"`
	// Unchanged says that the agent found nothing to change, and said so.
	Unchanged bool    `json:"unchanged,omitempty"`
	Review    *Review `json:"review,omitempty"`
	// Outdated says that the work names other packages than the checkout has, and that no setup installs them.
	Outdated bool `json:"outdated,omitempty"`
	// Unverified says why work that passed is not verified.
	Unverified string `json:"unverified,omitempty"`
}
