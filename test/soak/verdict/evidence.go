// Package verdict judges a soak from what was recorded of it. It touches no cluster and no file.
package verdict

import "time"

// Evidence is all that is known of one run.
type Evidence struct {
	Workloads []Workload
	Faults    []Fault
	// Stalls are what had not come right, some time after every fault of a round was mended.
	Stalls []Stall
	// Leftovers are the pods that outlasted a round, and are neither a workload's nor the chart's.
	Leftovers []string
	Repairs   []Repair

	DoubleAttaches []DoubleAttach
	// Taints are the times for which a node had an out-of-service taint.
	Taints []Taint
	// ForcedDetaches are those that Kubernetes made because its six minutes had passed.
	ForcedDetaches []ForcedDetach
	Warnings       []Warning
}

// A Workload is one writer of one volume. Its name is also its namespace's.
type Workload struct {
	Name string
	// Disk is the volume's handle, if only one node at a time may write to it.
	Disk string
	Acks []Ack `json:"-"`
	// Stored is the text of the volume's files at the end.
	Stored string `json:"-"`
	// Damage is what e2fsck found.
	Damage string
}

// A Fault is one that took effect.
type Fault struct {
	Kind, Target     string
	Injected, Mended time.Time
	Victims          []Victim
	// Off is true if Target had no power, and Harmless if the victims should write on.
	Off, Harmless bool
	// Open are the incidents that were open if it was mended before its victims had recovered.
	Open []Incident `json:",omitempty"`
}

// A Victim is a workload that a fault was aimed at.
type Victim struct {
	Workload string
	// Lost is the pod that has to be replaced, if one has.
	Lost string `json:",omitempty"`
	// Revision is the one that has to run, if that matters.
	Revision string `json:",omitempty"`
}

// A Stall is a workload or node that is not well.
type Stall struct {
	Round            int
	Subject, Trouble string
	// Names are those by which an incident outside the subject's namespace may know it.
	Names []string
	Open  []Incident
}

// An Incident is an open VolumeIncident.
type Incident struct {
	Namespace, Name, Cause, Subject string
	// Reason and Message are those of its condition Healing.
	Reason, Message string
}

// A Repair is one that unmoor began and saw to its end.
type Repair struct{ Cause, Result string }

// A DoubleAttach is a disk being attached to one node while another had it mounted.
type DoubleAttach struct {
	Disk, MountedOn, AttachedTo string
	At                          time.Time
}

// A Taint is first and last seen on a node at these times.
type Taint struct {
	Node        string
	From, Until time.Time
}

// A ForcedDetach is a line of the controller manager's log.
type ForcedDetach struct {
	Disk, Node string
	At         time.Time
}

// A Warning is an incident's status.warning, first and last seen at these times.
type Warning struct {
	Incident
	Text        string
	From, Until time.Time
}
