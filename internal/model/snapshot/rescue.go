package snapshot

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// What a rescue stores, so that a run which was killed can be taken up again.
const (
	// RescueAnnotation holds a [Rescue] on a PV, from the write that retains it to the one that restores its policy.
	RescueAnnotation = "unmoor.io/rescue"
	// RescueLabel is beside it, with the value 1, so that a diagnosis need not list every PV to find a rescue.
	RescueLabel = "unmoor.io/rescuing"
	// SavedPVCAnnotation and SavedPVAnnotation hold whole objects. No check reads them, so no bundle keeps them.
	SavedPVCAnnotation = "unmoor.io/rescue-pvc"
	SavedPVAnnotation  = "unmoor.io/rescue-pv"
	// RescueFinalizer keeps a stopped pod from being replaced, and its PVC from going, until the rescue is ready.
	RescueFinalizer = "unmoor.io/rescue"
	// RescueVersion is the format of all these that this release writes.
	RescueVersion = 1
)

// Rescue is the state of a rescue that has not finished.
type Rescue struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	// ReclaimPolicy is the one to restore.
	ReclaimPolicy string `json:"reclaimPolicy"`
	// RetainedLate is true if the PV may have been Released under that policy, and its disk deleted.
	RetainedLate bool `json:"retainedLate,omitempty"`
	// Undecided is true if the PV was only retained, and listed among others for the user to choose from.
	Undecided bool `json:"undecided,omitempty"`
	// Workloads are those whose pods used the PVC.
	Workloads []RescuedWorkload `json:"workloads,omitempty"`
	// With names the other PVs of the same rescue, since their pods may be gone by the next run.
	With []string `json:"with,omitempty"`
	// BackupOf is set on the PV that holds the copy of a Terminating PV. It has no disk of its own.
	BackupOf *BackedUpPV `json:"backupOf,omitempty"`
}

// RescuedWorkload is a workload that has to be running again.
type RescuedWorkload struct {
	Ref
	// Replicas is what a Deployment had before the rescue scaled it to 0, if it did.
	Replicas int `json:"replicas,omitempty"`
}

// BackedUpPV identifies a Terminating PV, its disk and its PVC.
type BackedUpPV struct {
	Name   string `json:"name"`
	UID    string `json:"uid"`
	Handle string `json:"handle,omitempty"`
	PVC    Ref    `json:"pvc,omitzero"`
}

// ParseRescue returns nil for no annotation. One that is damaged gives a value that is not [Rescue.Readable].
func ParseRescue(annotation string) *Rescue {
	if annotation == "" {
		return nil
	}
	var rescue Rescue
	if json.Unmarshal([]byte(annotation), &rescue) != nil || !rescue.Readable() {
		return &Rescue{}
	}
	return &rescue
}

// Readable reports whether this release knows the format.
func (r *Rescue) Readable() bool { return r.Version == RescueVersion }

// BackupName returns the name of the PV that holds the copy of a Terminating PV.
func BackupName(pv string) string {
	const suffix, longest = "-rescue", 253
	// Generated names differ at the end.
	return strings.TrimLeft(pv[max(0, len(pv)+len(suffix)-longest):], ".-") + suffix
}

// BackupOf returns what the PV is a backup of, or nil if it is an ordinary PV.
func (v *PV) BackupOf() *BackedUpPV {
	if v.Rescue == nil {
		return nil
	}
	return v.Rescue.BackupOf
}

// Backup returns the PV that holds a copy of the named PV, or nil.
func (s *Snapshot) Backup(pv string) *PV {
	if backup := s.PVs.Get("", BackupName(pv)); backup != nil && backup.BackupOf() != nil && backup.BackupOf().Name == pv {
		return backup
	}
	return nil
}

// ScaledDown returns the replicas that a Deployment had before the rescue of a PV scaled it to 0, or else 0.
func (s *Snapshot) ScaledDown(pv string, deployment Ref) int {
	if backup := s.Backup(pv); backup != nil {
		for _, workload := range backup.Rescue.Workloads {
			if workload.Ref == deployment {
				return workload.Replicas
			}
		}
	}
	return 0
}

// HeldByRescue reports whether the pod has [RescueFinalizer].
func (p *Pod) HeldByRescue() bool { return slices.Contains(p.Finalizers, RescueFinalizer) }

// Stopped reports whether the pod has ended, or would be gone but for a finalizer.
func (p *Pod) Stopped() bool { return p.Finished() || p.Deleting() && p.Grace == 0 }
