package cluster

import (
	"path"
	"slices"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

const leaseNamespace = "kube-node-lease"

var (
	pods         = snapshot.KindPod.Resource()
	pvcs         = snapshot.KindPVC.Resource()
	events       = snapshot.KindEvent.Resource()
	deployments  = snapshot.KindDeployment.Resource()
	replicaSets  = snapshot.KindReplicaSet.Resource()
	pvs          = snapshot.KindPV.Resource()
	nodes        = snapshot.KindNode.Resource()
	leases       = snapshot.KindLease.Resource()
	attachments  = snapshot.KindVolumeAttachment.Resource()
	csiNodes     = snapshot.KindCSINode.Resource()
	csiDrivers   = snapshot.KindCSIDriver.Resource()
	classes      = snapshot.KindStorageClass.Resource()
	statefulSets = snapshot.KindStatefulSet.Resource()
	daemonSets   = snapshot.KindDaemonSet.Resource()
	jobs         = snapshot.KindJob.Resource()
	cronJobs     = snapshot.KindCronJob.Resource()
	controllers  = snapshot.KindReplicationController.Resource()
	budgets      = snapshot.KindBudget.Resource()
	namespaces   = snapshot.KindNamespace.Resource()

	// facts are the kinds that a snapshot holds.
	facts = []snapshot.Resource{
		pods, pvcs, replicaSets, deployments, events, pvs, attachments, nodes, leases,
		csiNodes, csiDrivers, classes,
	}
	// workloads are the kinds that own pods.
	workloads = []snapshot.Resource{deployments, replicaSets, statefulSets, daemonSets, jobs, cronJobs, controllers}
	// targets are what a TYPE/NAME may name.
	targets = slices.Concat([]snapshot.Resource{pods, pvcs, pvs, attachments, nodes, namespaces}, workloads)
)

func (q query) path() string {
	api := path.Join("/apis", q.resource.Group, q.resource.Version)
	if q.resource.Group == "" {
		api = path.Join("/api", q.resource.Version)
	}
	if q.resource.Namespaced && q.namespace != "" {
		api = path.Join(api, "namespaces", q.namespace)
	}
	return path.Join(api, q.resource.Plural, q.name, q.subresource)
}
