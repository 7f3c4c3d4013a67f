package finding

// Patch is a change to an object in a cluster that ends a finding of lint.
type Patch struct {
	// Type and Body are what kubectl patch takes.
	Type, Body string
	// Effect says what happens to the pods.
	Effect string
	// RollsOut is true if it changes the pod template.
	RollsOut bool
}

// StrategyPatch returns a merge patch that has a workload's old pods stop first.
func StrategyPatch(body string) *Patch {
	return &Patch{Type: "merge", Body: body, Effect: "The patch starts no rollout, but lets one that is stuck go on."}
}

// RecreatePatch gives a Deployment the strategy Recreate, beside which its old limits would be invalid.
const RecreatePatch = `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`
