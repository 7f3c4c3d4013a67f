package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// printed has the columns of a real server's Tables. A star marks those that only -o wide shows.
var printed = map[string]string{
	"Pod": "Name,Ready,Status,Restarts,Age,*IP,*Node,*Nominated Node,*Readiness Gates",
	"PersistentVolumeClaim": "Name,Status,Volume,Capacity,Access Modes,StorageClass,VolumeAttributesClass," +
		"Age,*VolumeMode",
	"PersistentVolume": "Name,Capacity,Access Modes,Reclaim Policy,Status,Claim,StorageClass,VolumeAttributesClass," +
		"Reason,Age,*VolumeMode",
}

// shortNames are those that the benchmarks give kubectl.
var shortNames = map[string][]string{"PersistentVolumeClaim": {"pvc"}, "PersistentVolume": {"pv"}}

func (x exchange) wantsTable() bool { return strings.Contains(x.r.Header.Get("Accept"), "as=Table") }

// table gives each row its object's metadata and no more, as a real server does by default.
func (x exchange) table(items []runtime.Object, page metav1.ListMeta) *metav1.Table {
	table := &metav1.Table{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "Table"}, ListMeta: page}
	for word := range strings.SplitSeq(printed[x.Kind], ",") {
		name, wide := strings.CutPrefix(word, "*")
		column := metav1.TableColumnDefinition{Name: name, Type: "string"}
		if wide {
			column.Priority = 1
		} else if name == "Name" {
			column.Format = "name"
		}
		table.ColumnDefinitions = append(table.ColumnDefinitions, column)
	}
	for _, item := range items {
		o := item.(client.Object)
		partial := meta.AsPartialObjectMetadata(o)
		partial.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
		table.Rows = append(table.Rows,
			metav1.TableRow{Cells: cellsOf(o), Object: runtime.RawExtension{Object: partial}})
	}
	return table
}

func cellsOf(o client.Object) []any {
	const none, unset = "<none>", "<unset>"
	age := duration.HumanDuration(time.Since(o.GetCreationTimestamp().Time))
	switch o := o.(type) {
	case *corev1.Pod:
		return []any{o.Name, "1/1", o.Status.Phase, "0", age, o.Status.PodIP, o.Spec.NodeName, none, none}
	case *corev1.PersistentVolumeClaim:
		return []any{
			o.Name, o.Status.Phase, o.Spec.VolumeName, o.Status.Capacity.Storage().String(), "RWO",
			o.Spec.StorageClassName, unset, age, o.Spec.VolumeMode,
		}
	case *corev1.PersistentVolume:
		return []any{
			o.Name, o.Spec.Capacity.Storage().String(), "RWO", o.Spec.PersistentVolumeReclaimPolicy, o.Status.Phase,
			o.Spec.ClaimRef.Namespace + "/" + o.Spec.ClaimRef.Name, o.Spec.StorageClassName, unset, "", age,
			o.Spec.VolumeMode,
		}
	}
	return nil
}

// serveKubelets answers for each node with the use of its pods' PVCs, among 3 kB of other statistics for each pod.
func (s *apiServer) serveKubelets(routes *http.ServeMux, pods []client.Object) {
	byNode := map[string][]*corev1.Pod{}
	for _, o := range pods {
		pod := o.(*corev1.Pod)
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], pod)
	}
	others := strings.Repeat(`{"time": "2026-01-01T00:00:00Z", "usageBytes": 123456789}, `, 50) + "{}"
	routes.HandleFunc("/api/v1/nodes/{name}/proxy/stats/summary", func(w http.ResponseWriter, r *http.Request) {
		s.count("get summary")
		var all []json.RawMessage
		for _, pod := range byNode[r.PathValue("name")] {
			volume := ""
			if claim := pod.Spec.Volumes[0].PersistentVolumeClaim; claim != nil {
				volume = fmt.Sprintf(`{"pvcRef": {"namespace": %q, "name": %q},
					"capacityBytes": 64000000, "usedBytes": 16000000, "availableBytes": 48000000}`,
					pod.Namespace, claim.ClaimName)
			}
			all = append(all, fmt.Appendf(nil, `{"containers": [%s], "volume": [%s]}`, others, volume))
		}
		_ = json.NewEncoder(w).Encode(map[string][]json.RawMessage{"pods": all}) // the client reports a short answer
	})
}
