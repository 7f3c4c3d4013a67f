//go:build linux

package lab

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// KillContainer sends SIGKILL to the main process of a pod's container. It asks
// the node's own containerd, and so works on a node that is cut off.
func (n *Node) KillContainer(ctx context.Context, pod types.UID, container string) error {
	ctr := func(args ...string) (string, error) {
		return n.Run(ctx, "ctr", append([]string{"--namespace=k8s.io"}, args...)...)
	}
	ids, err := ctr("containers", "list", "--quiet",
		fmt.Sprintf(`labels."io.kubernetes.pod.uid"==%q,labels."io.kubernetes.container.name"==%q`, pod, container))
	if err != nil {
		return err
	}
	// Those that have exited are listed too.
	for id := range strings.FieldsSeq(ids) {
		if _, err := ctr("tasks", "kill", "--signal=SIGKILL", id); err == nil {
			return nil
		}
	}
	return fmt.Errorf("container %s of pod %s is not running on %s", container, pod, n.Name)
}
