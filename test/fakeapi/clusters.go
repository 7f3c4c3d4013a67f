package fakeapi

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/node"
	"github.com/unmoor/unmoor/internal/sys/kubelet"
)

const (
	driver, handle = "ebs.csi.aws.com", "vol-0123456789abcdef0"

	// common is two nodes, and the PVC shop/data with its PV.
	common = `{kind: Namespace, metadata: {name: shop}}
---
{kind: Node, metadata: {name: a}, spec: {providerID: "aws:///z/i-0aaaaaaaaaaaaaaaa"},
 status: {conditions: [{type: Ready, status: "True"}]}}
---
{kind: Node, metadata: {name: b}, spec: {providerID: "aws:///z/i-0bbbbbbbbbbbbbbbb"},
 status: {conditions: [{type: Ready, status: "True"}]}}
---
{kind: Lease, metadata: {name: a, namespace: kube-node-lease}, spec: {leaseDurationSeconds: 40}}
---
{kind: Lease, metadata: {name: b, namespace: kube-node-lease}, spec: {leaseDurationSeconds: 40}}
---
{kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop},
 spec: {volumeName: pv, accessModes: [ReadWriteOnce]}, status: {phase: Bound, accessModes: [ReadWriteOnce]}}
---
{kind: PersistentVolume, metadata: {name: pv}, status: {phase: Bound}, spec: {accessModes: [ReadWriteOnce],
 claimRef: {namespace: shop, name: data, uid: data}, csi: {driver: ` + driver + `, volumeHandle: ` + handle + `}}}`

	ready = `{phase: Running, conditions: [{type: Ready, status: "True"}, {type: PodReadyToStartContainers, status: "True"}],
 containerStatuses: [{name: db, ready: true, state: {running: {}}}]}`
	pending = `{phase: Pending, conditions: [{type: PodReadyToStartContainers, status: "False"}],
 containerStatuses: [{name: db, state: {waiting: {reason: ContainerCreating}}}]}`
	crashing = `{phase: Running, conditions: [{type: PodReadyToStartContainers, status: "True"}],
 containerStatuses: [{name: db, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}},
 lastState: {terminated: {exitCode: 1, containerID: c}}}]}`
)

// A Cluster is a server with one stuck volume, and stand-ins for the controllers that act on its repair.
type Cluster struct {
	*Server
	// Silent is the node that does not renew its Lease, if any.
	Silent string
	// Crashes makes the new revision of a rollout crash once it has the volume.
	Crashes bool
	// Nodes is nil unless the repair needs to see them.
	Nodes node.Access
}

func newCluster(t testing.TB, controllers func(*Cluster), objects ...string) *Cluster {
	c := &Cluster{Server: New(t, strings.Join(append(objects, common), "\n---\n"))}
	last := map[string]string{}
	c.Controllers = func() {
		renewed := time.Now().Truncate(10 * time.Second).UTC().Format("2006-01-02T15:04:05.000000Z")
		for _, node := range []string{"a", "b"} {
			if node != c.Silent && last[node] != renewed {
				last[node] = renewed
				c.Merge("leases/kube-node-lease/"+node, fmt.Sprintf("{spec: {renewTime: %q}}", renewed))
			}
		}
		controllers(c)
	}
	return c
}

// PodSpec is that of a pod which uses the PVC, in YAML.
func PodSpec(image, node string) string {
	return fmt.Sprintf(`{nodeName: %q, containers: [{name: db, image: %s, readinessProbe: {}}],
 volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}`, node, image)
}

func owned(kind, owner string) string {
	return fmt.Sprintf(`namespace: shop, labels: {app: db},
 ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %[2]s, controller: true}]`, kind, owner)
}

func pod(name, revision, node, status string) string {
	return fmt.Sprintf("{kind: Pod, metadata: {name: %s, %s}, spec: %s, status: %s}",
		name, owned("ReplicaSet", revision), PodSpec(revision, node), status)
}

func workloadSpec(revision string) string {
	return "replicas: 1, selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: " +
		PodSpec(revision, "") + "}"
}

func replicaSet(name string, revision int) string {
	return fmt.Sprintf(`{kind: ReplicaSet, spec: {%s},
 metadata: {name: %s, %s, annotations: {deployment.kubernetes.io/revision: "%d"}}}`,
		workloadSpec(name), name, owned("Deployment", "db"), revision)
}

func deployment(revision string) string {
	return `{kind: Deployment, metadata: {name: db, namespace: shop, annotations: {team: shop}}, spec: {` +
		workloadSpec(revision) + `, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}`
}

// Attachment returns the key of the PV's VolumeAttachment to a node.
func Attachment(node string) string {
	return "volumeattachments//" + kubelet.AttachmentName(handle, driver, node)
}

func attachment(node, status string) string {
	return fmt.Sprintf(`{kind: VolumeAttachment, metadata: {name: %s, finalizers: [external-attacher/ebs-csi-aws-com]},
 spec: {attacher: %s, nodeName: %s, source: {persistentVolumeName: pv}}, status: %s}`,
		kubelet.AttachmentName(handle, driver, node), driver, node, status)
}

// Deadlock is deployment/db in shop, whose pod db-new-1 on node b waits for the volume that db-old-1 has on node a.
func Deadlock(t testing.TB) *Cluster {
	return newCluster(t, rollOut, deployment("db-new"), DeadlockedPods())
}

// DeadlockedPods are the ReplicaSets, pods and VolumeAttachment of [Deadlock], in YAML.
func DeadlockedPods() string {
	return strings.Join([]string{
		replicaSet("db-old", 1), replicaSet("db-new", 2), attachment("a", "{attached: true}"),
		pod("db-old-1", "db-old", "a", ready), pod("db-new-1", "db-new", "b", pending),
	}, "\n---\n")
}

func finishProbes(c *Cluster) {
	for _, probe := range c.Keys("pods/shop/unmoor-") {
		c.Merge(probe, "{status: {containerStatuses: [{name: db, state: {terminated: {containerID: c}}}]}}")
	}
}

func rollOut(c *Cluster) {
	finishProbes(c)
	switch oldStopped := c.Has("replicasets/shop/db-old", `"replicas":0`); {
	case oldStopped && c.Has("deployments/shop/db", `"image":"db-old"`):
		c.Remove("pods/shop/db-new-1")
		c.Merge("replicasets/shop/db-new", "{spec: {replicas: 0}}")
		c.Merge("replicasets/shop/db-old", `{spec: {replicas: 1}, metadata: {annotations: {deployment.kubernetes.io/revision: "3"}}}`)
		c.Add(pod("db-old-2", "db-old", "b", ready))
	case oldStopped && len(c.Keys("pods/shop/db-old-1")) > 0:
		c.Remove("pods/shop/db-old-1")
		c.Remove(Attachment("a"))
		c.Add(attachment("b", "{attached: true}"))
		c.Add(pod("db-new-1", "db-new", "b", map[bool]string{false: ready, true: crashing}[c.Crashes]))
	}
}

// LostNode is node a, which has stopped answering while pod db-old-1 in shop has the volume there.
func LostNode(t testing.TB) *Cluster {
	c := newCluster(t, failOver, deployment("db-old"), replicaSet("db-old", 1),
		pod("db-old-1", "db-old", "a", ready), attachment("a", "{attached: true}"))
	c.Silent = "a"
	c.Merge("nodes//a", `{status: {conditions: [{type: Ready, status: Unknown}]}}`)
	time.Sleep(time.Minute)
	return c
}

func failOver(c *Cluster) {
	if len(c.Keys("pods/shop/")) == 0 && c.Has("nodes//a", "out-of-service") {
		c.Remove(Attachment("a"))
		c.Add(attachment("b", "{attached: true}"))
		c.Add(pod("db-old-2", "db-old", "b", ready))
	}
}

// Dangling is a disk that node b has unknown to Kubernetes, so that pod db-old-1 in shop cannot get it on node a.
func Dangling(t testing.TB) *Cluster {
	const inUse = `{attached: false, attachError: {time: "2000-01-01T00:00:00Z", message: "rpc error: code = Internal desc = ` +
		`Could not attach volume: the volume is already attached to instance i-0bbbbbbbbbbbbbbbb"}}`
	csiNode := func(node string) string {
		return fmt.Sprintf("{kind: CSINode, metadata: {name: %s}, spec: {drivers: [{name: %s, nodeID: i-0%s}]}}",
			node, driver, strings.Repeat(node, 16))
	}
	detached := false
	return newCluster(t, func(c *Cluster) {
		switch {
		case c.Has(Attachment("b"), "deletionTimestamp"):
			c.Remove(Attachment("b"))
			detached = true
		case c.Has(Attachment("b"), `"attached":false`):
			c.Merge(Attachment("b"), "{metadata: {finalizers: [external-attacher/ebs-csi-aws-com]}, status: {attached: true}}")
		case detached && c.Has(Attachment("a"), "unmoor.io/retried"):
			c.Merge(Attachment("a"), "{status: {attached: true, attachError: null}}")
			c.Merge("pods/shop/db-old-1", "{status: "+ready+"}")
		}
	}, deployment("db-old"), replicaSet("db-old", 1), pod("db-old-1", "db-old", "a", pending), attachment("a", inUse),
		csiNode("a"), csiNode("b"))
}
