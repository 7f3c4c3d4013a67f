package trace

import (
	"fmt"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Add is an operation of a JSON patch that sets a field to a text. Its path begins at the pod's spec.
func Add(path, value string) Operation { return Operation{"add", path, value} }

// Test is one that fails the patch unless a field is that text, as when a list has changed its order.
func Test(path, value string) Operation { return Operation{"test", path, value} }

// Operation is one part of [PatchPods].
type Operation struct{ op, path, value string }

// PatchPods returns a patch of a workload's pod template, or nil if that cannot be changed.
func PatchPods(w *snapshot.Workload, operations ...Operation) *finding.Patch {
	spec, effect := "/spec/template/spec", "The patch changes the pod template, and so may restart the pods."
	switch w.Kind {
	case snapshot.KindPod, snapshot.KindJob:
		return nil
	case snapshot.KindCronJob:
		spec, effect = "/spec/jobTemplate"+spec, "The patch holds from the next Job on."
	default:
	}
	var list []string
	for _, o := range operations {
		list = append(list, fmt.Sprintf(`{"op":%q,"path":%q,"value":%q}`, o.op, spec+o.path, o.value))
	}
	return &finding.Patch{Type: "json", Body: "[" + strings.Join(list, ",") + "]", Effect: effect, RollsOut: true}
}
