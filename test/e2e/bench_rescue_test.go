//go:build e2e && linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/unmoor/unmoor/test/lab"
)

// rescueTarget is how many times the downtime by hand a rescue may cost.
const rescueTarget = 1.25

// statusPeriod is how often a kubelet reports the volumes that it uses, on which a detach and a mount both wait.
const statusPeriod = 10 * time.Second

// BenchmarkRescue times the rescue of a Terminating PVC, beside the same by hand. Run it with -benchtime 1x.
func BenchmarkRescue(b *testing.B) {
	cluster := privateClusterWith(b, lab.Options{BindingRetry: 15 * time.Second})
	unmoorBinary(b)
	workloads := []string{"deployment", "statefulset"}
	ways := map[string]func(*site, disk, string){
		"rescue":  func(s *site, d disk, _ string) { s.run(0, s.rescue("pvc/"+d.claim.Name, disruptive...)...) },
		"by hand": rescueByHand,
	}
	var mu sync.Mutex
	times := map[string][]time.Duration{}
	for range *benchSamples {
		var round sync.WaitGroup
		for _, workload := range workloads {
			for way, repair := range ways {
				round.Go(func() {
					took := timeRescue(newSite(b, cluster, class{}), workload, repair)
					fmt.Printf("sample: %s, %s: %s\n", workload, way, seconds(took))
					mu.Lock()
					defer mu.Unlock()
					times[workload+way] = append(times[workload+way], took)
				})
			}
		}
		round.Wait()
	}
	if b.Failed() {
		return
	}
	b.ReportMetric(0, "ns/op")
	fmt.Print("\n| Workload | `rescue` | By hand | Ratio |\n|---|---|---|---|\n")
	for _, workload := range workloads {
		ours, ourText := spread(times[workload+"rescue"])
		theirs, theirText := spread(times[workload+"by hand"])
		ratio, verdict := ours.Seconds()/theirs.Seconds(), "met"
		if ratio > rescueTarget {
			verdict = "**missed**"
		}
		fmt.Printf("| %s | %s | %s | %.2f: %s |\n", workload, ourText, theirText, ratio, verdict)
	}
}

// spread returns the median, and a text that adds the range.
func spread(times []time.Duration) (time.Duration, string) {
	slices.Sort(times)
	median := times[len(times)/2]
	return median, fmt.Sprintf("%s (%.0f–%.0f)", seconds(median), times[0].Seconds(), slices.Max(times).Seconds())
}

// timeRescue returns the time from when the workload's pod is told to stop until its successor is Ready.
func timeRescue(s *site, workload string, repair func(*site, disk, string)) (took time.Duration) {
	var d disk
	if workload == "deployment" {
		d = s.deployment()
	} else {
		d = s.statefulSet(1, "Retain")[0]
	}
	first, _ := s.awaitPod(d.claim.Name)
	s.remove("pvc/" + d.claim.Name)
	// A pod starts just after a report, so without this every sample would meet the same phase.
	time.Sleep(rand.N(statusPeriod))

	var stopped time.Time
	watching, timed := make(chan struct{}), make(chan error, 1)
	go func() {
		synced := func(cache.Store) (bool, error) { close(watching); return false, nil }
		pods := cache.NewListWatchFromClient(s.cluster.Client.CoreV1().RESTClient(), "pods", s.namespace, fields.Everything())
		_, err := watchtools.UntilWithSync(s.t.Context(), pods, &corev1.Pod{}, synced, func(e watch.Event) (bool, error) {
			pod := e.Object.(*corev1.Pod)
			if pod.UID == first.UID && !serving(pod) && stopped.IsZero() {
				stopped = time.Now()
			}
			return pod.UID != first.UID && serving(pod), nil
		})
		took = time.Since(stopped)
		timed <- err
	}()
	<-watching
	repair(s, d, workload+"/app")
	must(s.t, <-timed)
	s.wantRescued(d)
	s.remove(workload + "/app")
	return took
}

// rescueByHand has the PVC's manifest ready, and starts the workload without a wait for the binding.
func rescueByHand(s *site, d disk, workload string) {
	s.setPolicy(d, "Retain")
	s.kubectl("scale", workload, "--replicas=0")
	s.kubectl("wait", "--for=delete", "--timeout=2m", "pvc/"+d.claim.Name)
	s.kubectl("patch", "pv", d.pv, "-p", `{"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}`)
	s.create(strings.Replace(s.claim(d.claim.Name), "spec: {", "spec: {volumeName: "+d.pv+", ", 1))
	s.kubectl("scale", workload, "--replicas=1")
	s.kubectl("wait", "--for=jsonpath={.status.phase}=Bound", "pvc/"+d.claim.Name)
	s.setPolicy(d, "Delete")
}
