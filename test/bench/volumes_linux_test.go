package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/synth"
)

func BenchmarkVolumes(b *testing.B) {
	if scratch == "" {
		b.Skip("needs root, as the other benchmarks do")
	}
	example, err := os.ReadFile("../../examples/rollout-deadlock.yaml")
	must(b, err)
	for _, nodes := range []int{500, 5000} {
		pvcs := 10 * nodes
		b.Run(fmt.Sprint(pvcs, "-PVCs"), func(b *testing.B) {
			objects, err := synth.Objects(example, nodes)
			must(b, err)
			server := newAPIServer(b, objects)
			defer server.Close()
			kubeconfig := server.kubeconfig(b)
			var ours, kubectl cost
			for b.Loop() {
				server.forget()
				out := ours.run(b, "unmoor", "volumes", "-A", "--kubeconfig", kubeconfig)
				asked := server.counted()["get summary"]
				if strings.Count(out, " in-use ") != pvcs || strings.Count(out, " 25% ") != 10*asked || asked != 100 {
					b.Fatalf("want %d PVCs in use, and 100 of %d kubelets' answers, got:\n%.2000s", pvcs, asked, out)
				}
				out = kubectl.run(b, "kubectl", "get", "pvc,pv,pods", "-A", "--kubeconfig", kubeconfig,
					"--cache-dir", b.TempDir())
				if strings.Count(out, " Bound ") != 2*pvcs ||
					strings.Count(out, " Running ") != nodes*synth.PodsPerNode {
					b.Fatalf("want every row from kubectl, got:\n%.2000s", out)
				}
			}
			for who, c := range map[string]cost{"unmoor": ours, "kubectl": kubectl} {
				c.report(b, who)
				b.ReportMetric(c.cpuSeconds.median(), "CPU-s-"+who)
			}
			b.ReportMetric(ours.seconds.over(kubectl.seconds), "unmoor/kubectl")
		})
	}
}
