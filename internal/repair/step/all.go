package step

// All has the zero value of every step. --preflight, the JSON schema and the test of the chart's RBAC go by it.
var All = []Step{
	CheckRevision{},
	CheckRollback{},
	RetireRevision{},
	AwaitRevision{},
	RestoreRevision{},

	AbortConnection{},
	ForceNFS{},
	StopQueueing{},
	ReleaseMount{},
	QuarantineFiles{},
	RebuildVolData{},
	ReleaseLeftovers{},
	EvictPod{},
	FinishDeletion{},

	CheckStorage{},
	BlockScheduling{},
	AwaitUnstaged{},
	AllowScheduling{},

	Reattach{},
	AdoptAttachment{},
	ReleaseAttachment{},
	WithdrawAttachment{},
	RetryAttach{},
	ReportAttached{},
	WithdrawReport{},

	TaintNode{},
	RemovePod{},
	ClearAttachment{},
	ForgetAttachment{},
	UntaintNode{},

	AwaitPodGone{},
	AwaitPodDir{},
	AwaitDetach{},
	AwaitWorkload{},
}
