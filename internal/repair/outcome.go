package repair

import (
	"fmt"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Result says how a plan ended.
type Result string

// The results.
const (
	Done       Result = "done"        // carried out and verified
	Cleared    Result = "cleared"     // the trouble ended before anything was changed
	Planned    Result = "planned"     // a dry run
	Refused    Result = "refused"     // permission or proof was lacking, and nothing was changed but for [Outcome.Kept]
	RolledBack Result = "rolled-back" // it did not work, and things were put back
	Partial    Result = "partial"     // the workload is back, without all its replicas
	Failed     Result = "failed"      // it did not finish
)

// Outcome is what became of one finding's plan.
type Outcome struct {
	// Cause is empty if the subject did not come right, and no cause was found.
	Cause   string       `json:"cause,omitempty"`
	Subject snapshot.Ref `json:"subject"`
	Result  Result       `json:"result"`
	Reason  string       `json:"reason,omitempty"`
	// Action is the step at which the plan stopped.
	Action finding.Action `json:"action,omitempty"`
	// StillStarting is true if the wait ran out on a revision that has not failed, and so was left running.
	StillStarting bool `json:"stillStarting,omitempty"`
	// Kept says what a plan that was refused half-way, or a rollback, has left in place.
	Kept string `json:"kept,omitempty"`
	// Quarantined says where files were put.
	Quarantined []Move `json:"quarantined,omitempty"`
	// LostWrites lists the mounts whose disk failed the flush before a lossy unmount.
	LostWrites []Loss `json:"lostWrites,omitempty"`
	// Next are the commands that carry on from here.
	Next []string `json:"next,omitempty"`
}

// Move is a directory on a node, and where its files are now.
type Move struct {
	Node string `json:"node"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Loss is a mount point on a node, whose disk did not take every write.
type Loss struct {
	Node string `json:"node"`
	Path string `json:"path"`
}

func (l Loss) String() string {
	return fmt.Sprintf("The disk at %s, on %s, failed its flush. The writes that it did not take are lost.",
		l.Path, l.Node)
}
