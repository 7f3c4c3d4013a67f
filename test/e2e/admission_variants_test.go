//go:build e2e && linux

package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A variant is a workload and its PVC, which have one name. Its parts are YAML, and an empty one is the usual.
type variant struct {
	kind, metadata, spec, template, pod, claim string
	modes, pvcMetadata, provisioner            string
	// want is what lint and the admission policy must both find.
	want string
}

const (
	deadlocks, shares = "rollout-deadlock", "shared-rwo-claim"
	doesBoth          = deadlocks + " " + shares

	recreates = "strategy: {type: Recreate}"
	onePod    = "ReadWriteOncePod"
)

var workloadVersions = map[string]string{
	"Job": "batch/v1", "CronJob": "batch/v1", "ReplicationController": "v1", "Pod": "v1",
	"Rollout": "argoproj.io/v1alpha1", "DeploymentConfig": "apps.openshift.io/v1",
}

// flow joins the entries of a YAML mapping.
func flow(entries ...string) string {
	return "{" + strings.Join(slices.DeleteFunc(entries, func(entry string) bool { return entry == "" }), ", ") + "}"
}

// workload makes pods that never start, since no scheduler has that name.
func (v variant) workload(name string) string {
	kind, labels := cmp.Or(v.kind, "Deployment"), "{app: "+name+"}"
	selector, restart := "selector: {matchLabels: "+labels+"}", ""
	switch kind {
	case "Job", "CronJob":
		selector, restart = "", "restartPolicy: Never"
	case "ReplicationController", "DeploymentConfig":
		selector = "selector: " + labels
	}
	pod := flow("schedulerName: none", restart, v.pod,
		"containers: [{name: app, image: 'localhost/app:v1', volumeMounts: [{name: data, mountPath: /data}]}]",
		"volumes: [{name: data, persistentVolumeClaim: "+flow(cmp.Or(v.claim, "claimName: NAME"))+"}]")
	spec := flow(selector, v.spec, "template: {metadata: "+flow("labels: "+labels, v.template)+", spec: "+pod+"}")
	switch kind {
	case "CronJob":
		spec = "{schedule: '0 0 30 2 *', jobTemplate: {spec: " + spec + "}}"
	case "Pod":
		spec = pod
	}
	return strings.ReplaceAll(fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: %s\nspec: %s\n",
		cmp.Or(workloadVersions[kind], "apps/v1"), kind, flow("name: "+name, v.metadata), spec), "NAME", name)
}

// pvc comes with its StorageClass, if it has a provisioner, and with the annotation that a cluster would give it.
func (v variant) pvc(name string) string {
	metadata, class, more := v.pvcMetadata, "''", ""
	if v.provisioner != "" {
		metadata, class = "annotations: {volume.kubernetes.io/storage-provisioner: "+v.provisioner+"}", name
		more = fmt.Sprintf("---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, "+
			"metadata: {name: %s}, provisioner: %s}\n",
			name, v.provisioner)
	}
	return fmt.Sprintf("---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: %s,\n"+
		" spec: {accessModes: [%s], storageClassName: %s, resources: {requests: {storage: 1Ti}}}}\n%s",
		flow("name: "+name, metadata), cmp.Or(v.modes, "ReadWriteOnce"), class, more)
}

func rolls(replicas int, limits string) string {
	return fmt.Sprintf("replicas: %d, strategy: {rollingUpdate: {%s}}", replicas, limits)
}

func ignores(rules string) string { return "annotations: {unmoor.io/ignore: '" + rules + "'}" }

func onNodes(terms ...string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
		strings.Join(terms, ", ") + "]}}}"
}

func hostname(operator, values string) string {
	return "{matchExpressions: [{key: kubernetes.io/hostname, operator: " + operator + ", values: [" + values + "]}]}"
}

func besidePods(term string) string {
	return "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{" + term + "}]}}"
}

const (
	onOneNode = "nodeSelector: {kubernetes.io/hostname: a}"
	ownPods   = "topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: NAME}}"
	ownPVC    = "volumeClaimTemplates: [{metadata: {name: data}, " +
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)

var variants = []variant{
	// Strategies and rounding.
	{want: deadlocks},
	{spec: recreates},
	{spec: "replicas: 0"},
	{spec: "paused: true", want: deadlocks},
	{spec: "replicas: 2", want: doesBoth},
	{spec: "replicas: 2, " + recreates, want: shares},
	{spec: rolls(1, "maxSurge: 0, maxUnavailable: 1")},
	{spec: rolls(1, "maxSurge: 1, maxUnavailable: 1")},
	{spec: rolls(1, "maxSurge: 1, maxUnavailable: 0"), want: deadlocks},
	{spec: rolls(1, "maxSurge: 0")},
	{spec: rolls(1, "maxSurge: 0%, maxUnavailable: 1%")},
	{spec: rolls(1, "maxSurge: 1%, maxUnavailable: 1%"), want: deadlocks},
	{spec: rolls(1, "maxUnavailable: 99%"), want: deadlocks},
	{spec: rolls(1, "maxUnavailable: 100%")},
	{spec: rolls(2, "maxSurge: 0"), want: doesBoth},
	{spec: rolls(2, "maxUnavailable: 50%"), want: doesBoth},
	{spec: rolls(3, "maxUnavailable: 99%"), want: doesBoth},
	{spec: rolls(3, "maxUnavailable: 100%"), want: shares},
	{spec: rolls(3, "maxUnavailable: 2"), want: doesBoth},
	{spec: rolls(3, "maxUnavailable: 5"), want: shares},

	// The PVC.
	{spec: "replicas: 2", modes: "ReadWriteMany"},
	{spec: "replicas: 2", modes: "ReadOnlyMany"},
	{spec: "replicas: 2", modes: "ReadWriteOnce, ReadWriteMany"},
	{spec: "replicas: 2", modes: "ReadWriteOnce, ReadOnlyMany"},
	{spec: "replicas: 2", modes: onePod, want: doesBoth},
	{spec: "replicas: 2", claim: "claimName: NAME, readOnly: true", want: doesBoth},
	{spec: "replicas: 2", claim: "claimName: absent"},
	{provisioner: "ebs.csi.aws.com", want: deadlocks},
	{provisioner: "disks.example.test", want: deadlocks},
	{provisioner: "rook-ceph.rbd.csi.ceph.com", want: deadlocks},
	{provisioner: "rancher.io/local-path"},
	{provisioner: "nfs.csi.k8s.io"},
	{provisioner: "example.test/nfs-subdir"},
	{provisioner: "rancher.io/local-path", modes: onePod, want: deadlocks},

	// Pinning.
	{spec: "replicas: 2", pod: "nodeName: a"},
	{spec: "replicas: 2", pod: onOneNode},
	{spec: "replicas: 2", pod: onOneNode, modes: onePod, want: doesBoth},
	{pod: "nodeSelector: {topology.kubernetes.io/zone: a}", want: deadlocks},
	{pod: onNodes(hostname("In", "a"))},
	{pod: onNodes(hostname("In", "a, a"))},
	{pod: onNodes(hostname("In", "a, b")), want: deadlocks},
	{pod: onNodes(hostname("NotIn", "a")), want: deadlocks},
	{pod: onNodes(hostname("In", "a"), hostname("In", "b")), want: deadlocks},
	{pod: onNodes(hostname("In", "a"), "{matchFields: [{key: metadata.name, operator: In, values: [a]}]}")},
	{pod: onNodes("{matchExpressions: [{key: pool, operator: Exists}]}", hostname("In", "a")), want: deadlocks},
	{spec: "replicas: 2", pod: besidePods(ownPods)},
	{pod: besidePods("topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: outside}}")},
	{pod: besidePods(ownPods + ", matchLabelKeys: [pod-template-hash]"), want: deadlocks},
	{pod: besidePods("topologyKey: kubernetes.io/hostname"), want: deadlocks},
	{
		pod:  besidePods(strings.Replace(ownPods, "kubernetes.io/hostname", "topology.kubernetes.io/zone", 1)),
		want: deadlocks,
	},

	// Ignoring.
	{spec: "replicas: 2", metadata: ignores("all")},
	{spec: "replicas: 2", metadata: ignores(deadlocks), want: shares},
	{spec: "replicas: 2", template: ignores("other," + shares), want: deadlocks},
	{spec: "replicas: 2", pvcMetadata: ignores(deadlocks + ", " + shares)},
	{metadata: ignores("install rollout-deadlocks"), want: deadlocks},

	// The other kinds.
	{kind: "Pod"},
	{kind: "StatefulSet"},
	{kind: "StatefulSet", spec: "replicas: 2", want: shares},
	{kind: "StatefulSet", spec: "replicas: 2, " + ownPVC},
	{kind: "DaemonSet", want: shares},
	{kind: "DaemonSet", pod: onOneNode, modes: onePod},
	{kind: "ReplicaSet", spec: "replicas: 2", want: shares},
	{kind: "ReplicationController", spec: "replicas: 2", want: shares},
	{kind: "Job"},
	{kind: "Job", spec: "parallelism: 3", want: shares},
	{kind: "Job", spec: "parallelism: 3, completions: 1"},
	{kind: "Job", spec: "parallelism: 3, suspend: true"},
	{kind: "Job", spec: "parallelism: 3", metadata: "annotations: {helm.sh/hook: 'pre-install, post-delete'}"},
	{
		kind: "Job", spec: "parallelism: 3", metadata: "annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}",
		want: shares,
	},
	{kind: "Job", spec: "parallelism: 3", metadata: ownedBy("batch/v1", "CronJob")},
	{metadata: ownedBy("example.test/v1", "Database"), want: deadlocks},
	{kind: "CronJob"},
	{kind: "CronJob", spec: "parallelism: 2", want: shares},
	{kind: "DeploymentConfig", want: deadlocks},
	{kind: "DeploymentConfig", spec: recreates},
	{kind: "DeploymentConfig", spec: "strategy: {type: Custom}"},
	{kind: "DeploymentConfig", spec: "strategy: {type: Rolling, rollingParams: {maxSurge: 0, maxUnavailable: 1}}"},
	{kind: "Rollout", spec: "strategy: {canary: {}}", want: deadlocks},
	{kind: "Rollout", spec: "strategy: {canary: {maxUnavailable: 1, steps: [{setWeight: 100}, {pause: {}}]}}"},
	{kind: "Rollout", spec: "strategy: {canary: {maxUnavailable: 1, steps: [{setWeight: 20}]}}", want: deadlocks},
	{kind: "Rollout", spec: "strategy: {canary: {maxUnavailable: 1, trafficRouting: {nginx: {}}}}", want: deadlocks},
	{kind: "Rollout", spec: "replicas: 2, strategy: {blueGreen: {activeService: a}}", want: doesBoth},
}

func ownedBy(apiVersion, kind string) string {
	return "ownerReferences: [{apiVersion: " + apiVersion + ", kind: " + kind +
		", name: main, uid: '1', controller: true}]"
}

// foreignKinds stands in for the APIs of Argo Rollouts and OpenShift.
func foreignKinds() (crds string) {
	for _, kind := range []string{"Rollout", "DeploymentConfig"} {
		group, version, _ := strings.Cut(workloadVersions[kind], "/")
		crds += fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[4]s, plural: %[1]s}
  versions:
    - {name: %[3]s, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, strings.ToLower(kind)+"s", group, version, kind)
	}
	return crds
}
