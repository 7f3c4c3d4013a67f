package bench

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/synth"
)

func BenchmarkLint(b *testing.B) {
	for _, c := range []struct {
		name, cause string
		apps        synth.Apps
	}{
		{"few-findings", "rollout-deadlock", synth.Apps{DeadlockEvery: 50}},
		{"all-deadlock", "rollout-deadlock", synth.Apps{DeadlockEvery: 1}},
		{"all-affinity", "rollout-overlap", synth.Apps{DeadlockEvery: 1, Affinity: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			full, lintFull := linting(b, c.apps, 10_000, c.cause)
			_, lintTenth := linting(b, c.apps, 1000, c.cause)
			kubeScore := os.Getenv("UNMOOR_KUBE_SCORE")
			if kubeScore == "" {
				b.Fatal("UNMOOR_KUBE_SCORE does not name kube-score: run make bench")
			}
			var ours, oursTenth, theirs cost
			for b.Loop() {
				lintFull(&ours)
				if out := theirs.run(b, kubeScore, "score", full); strings.Count(out, "apps/v1/Deployment") != 10_000/synth.ObjectsPerApp {
					b.Fatalf("kube-score did not score each Deployment:\n%.2000s", out)
				}
				lintTenth(&oursTenth)
			}
			ours.report(b, "unmoor")
			theirs.report(b, "kube-score")
			b.ReportMetric(theirs.seconds.over(ours.seconds), "kube-score/unmoor")
			b.ReportMetric(ours.seconds.over(oursTenth.seconds), "full/tenth")
		})
	}
}

// linting writes an input, and returns it with a run of lint that checks the answer.
func linting(b *testing.B, apps synth.Apps, objects int, cause string) (path string, run func(*cost)) {
	apps.Objects = objects
	path, _ = generate(b, "apps.yaml", func(w io.Writer) error { return synth.Manifests(w, apps) })
	return path, func(c *cost) {
		out, want := c.run(b, "unmoor", "lint", path), objects/synth.ObjectsPerApp/apps.DeadlockEvery
		if strings.Count(out, "]: ") != want || strings.Count(out, "["+cause+"]: ") != want {
			b.Fatalf("want %d findings of %s, got:\n%.2000s", want, cause, out)
		}
	}
}
