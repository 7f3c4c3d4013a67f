package synth

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fillOut gives a pod of the test cluster what a chart would.
func fillOut(pod *corev1.Pod) {
	pod.Annotations = map[string]string{"checksum/config": fmt.Sprintf("%x", sha256.Sum256(nil)), "prometheus.io/scrape": "true", "prometheus.io/port": "8080"}
	for _, key := range []string{"name", "instance", "version", "component", "managed-by"} {
		pod.Labels["app.kubernetes.io/"+key] = "storefront"
	}
	app := &pod.Spec.Containers[0]
	app.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("512Mi")}
	app.Resources.Limits = app.Resources.Requests
	for i := range 12 {
		app.Env = append(app.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_ADDRESS_", i), Value: fmt.Sprintf("https://service-%d.shop.svc.cluster.local:8443", i)})
	}
}

// typicalNode lists 50 images, as a kubelet does once it has that many.
func typicalNode() corev1.Node {
	node := corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
	node.Labels = map[string]string{
		corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelInstanceTypeStable: "m6i.4xlarge",
		corev1.LabelTopologyRegion: "eu-west-1", corev1.LabelTopologyZone: "eu-west-1a",
	}
	node.Annotations = map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
	node.Status.Capacity = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourceMemory: resource.MustParse("64Gi"), corev1.ResourcePods: resource.MustParse("110")}
	node.Status.Allocatable = node.Status.Capacity
	at := metav1.NewTime(epoch)
	node.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", LastHeartbeatTime: at, LastTransitionTime: at},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", LastHeartbeatTime: at, LastTransitionTime: at},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", LastHeartbeatTime: at, LastTransitionTime: at},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: at, LastTransitionTime: at},
	}
	for i := range 50 {
		image := fmt.Sprint("registry.example.com/shop/service-", i)
		names := []string{fmt.Sprintf("%s@sha256:%x", image, sha256.Sum256([]byte(image))), image + ":v1.2.3"}
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: names, SizeBytes: 100 << 20})
	}
	return node
}

func typicalLease() coordinationv1.Lease {
	return coordinationv1.Lease{
		TypeMeta: metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		Spec:     coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NewMicroTime(epoch))},
	}
}

// addManagedFields gives an object two managers, for its status and for the rest. The
// fields have about the size that an API server's would, and are not meant to be read.
func addManagedFields(o client.Object) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return err
	}
	var entries []metav1.ManagedFieldsEntry
	for _, part := range []map[string]any{{"metadata": content["metadata"], "spec": content["spec"]}, {"status": content["status"]}} {
		raw, err := json.Marshal(fieldsOf(part))
		if err != nil {
			return err
		}
		entry := metav1.ManagedFieldsEntry{
			Manager: "kube-controller-manager", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1",
			Time: new(metav1.NewTime(epoch)), FieldsType: "FieldsV1", FieldsV1: new(metav1.FieldsV1),
		}
		if err := entry.FieldsV1.UnmarshalJSON(raw); err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	o.SetManagedFields(entries)
	return nil
}

type fieldSet map[string]fieldSet

func fieldsOf(value any) fieldSet {
	set := fieldSet{}
	switch value := value.(type) {
	case map[string]any:
		set["."] = fieldSet{}
		for key, field := range value {
			set["f:"+key] = fieldsOf(field)
		}
	case []any:
		for _, item := range value {
			fields, _ := item.(map[string]any)
			for _, key := range []string{"name", "type"} {
				if id, keyed := fields[key]; keyed {
					set[fmt.Sprintf("k:{%q:%q}", key, id)] = fieldsOf(item)
				}
			}
		}
	}
	return set
}
