package step

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Repair is the ID of a row of --preflight.
type Repair string

// The repairs.
const (
	Rollout       Repair = "rollout"
	AbortFUSE     Repair = "abort-fuse"
	HungNFS       Repair = "force-nfs"
	NoPath        Repair = "stop-queueing"
	UnmountFUSE   Repair = "unmount-fuse"
	Evict         Repair = "evict"
	Restage       Repair = "restage"
	Quarantine    Repair = "quarantine"
	LostVolData   Repair = "rebuild-record"
	AbsentDisk    Repair = "reattach"
	DanglingDisk  Repair = "release-attachment"
	Failover      Repair = "failover"
	LeftoverTaint Repair = "untaint"
	// Rescue is never the controller's, since a deletion may be meant.
	Rescue Repair = "rescue"
)

// RepairInfo describes a repair. Its steps are those that name it in [Spec.Repairs].
type RepairInfo struct {
	ID    Repair
	Title string
	// Flags are what fix would ask for.
	Flags string
	// Reads is what its diagnosis needs. LockNamespace is where its Lease goes, if not in the workload's namespace.
	Reads         []Permission
	LockNamespace string
}

// Repairs are the rows of --preflight, in order.
var Repairs = []RepairInfo{
	{ID: Rollout, Title: "rollout deadlock", Flags: "--allow disruptive"},
	ofNode(AbortFUSE, "deleted pod on hung FUSE", "--allow lossy"),
	ofNode(HungNFS, "deleted pod on hung NFS", "--allow lossy"),
	ofNode(NoPath, "deleted pod on stalled multipath", "--allow lossy"),
	ofNode(UnmountFUSE, "deleted pod on dead FUSE", ""),
	ofNode(Evict, "running pod on dead FUSE", "--allow disruptive"),
	ofNode(Restage, "running pods on a broken mount", "--allow disruptive"),
	ofNode(Quarantine, "orphan with stray files", ""),
	ofNode(LostVolData, "lost vol_data.json", "",
		ClusterWide("storage.k8s.io", "csidrivers", "list"), ClusterWide("", "persistentvolumeclaims", "get")),
	ofNode(AbsentDisk, "attached disk that is absent", ""),
	ofNode(DanglingDisk, "dangling attachment", "proof, or --released NODE"),
	ofNode(Failover, "lost node", "--fenced NODE or --fence-command"),
	ofNode(LeftoverTaint, "taint left on a node", ""),
	{
		ID: Rescue, Title: "deleted PVC or PV", Flags: "--allow disruptive",
		Reads: ClusterWide("", "persistentvolumes", "list"),
	},
}

// ofNode describes a repair that diagnoses a node.
func ofNode(id Repair, title, flags string, alsoReads ...[]Permission) RepairInfo {
	reads := slices.Concat(ClusterWide("", "nodes", "get"), ClusterWide("", "pods", "list"),
		ClusterWide("", "persistentvolumes", "get"), onVolumeAttachments("list"), slices.Concat(alsoReads...))
	return RepairInfo{ID: id, Title: title, Flags: flags, Reads: reads, LockNamespace: metav1.NamespaceSystem}
}
