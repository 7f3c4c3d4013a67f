package verdict

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Report returns the figures of a run, and its verdict.
func Report(e Evidence) string {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	reportFaults(out, e)
	reportRepairs(out, e.Repairs)
	records := 0
	for _, w := range e.Workloads {
		records += len(w.Acks)
	}
	fmt.Fprintf(out, "\n%d faults, %d acknowledged records\n", len(e.Faults), records)
	v := Judge(e)
	for _, line := range v.Explained {
		fmt.Fprintln(out, "stuck, and explained:", line)
	}
	for _, p := range v.ByKubernetes {
		fmt.Fprintln(out, "caused by Kubernetes:", p)
	}
	for _, p := range v.Failures {
		fmt.Fprintln(out, "FAILED:", p)
	}
	if len(v.Failures) == 0 {
		fmt.Fprintln(out, "clean")
	}
	out.Flush()
	return text.String()
}

func reportFaults(out io.Writer, e Evidence) {
	type tally struct {
		injected, recovered int
		times               []time.Duration
	}
	kinds := map[string]tally{}
	fmt.Fprintln(out, "AT\tFAULT\tON\tLASTED\tBY THEN")
	for _, f := range slices.SortedFunc(slices.Values(e.Faults), func(a, b Fault) int { return a.Injected.Compare(b.Injected) }) {
		t, state := kinds[f.Kind], "writing"
		t.injected++
		took, recovered := f.Recovery(e.acksOf)
		switch {
		case len(f.Victims) == 0:
			state = "-"
		case !recovered:
			state = "not recovered"
			for _, i := range f.Open {
				state += fmt.Sprintf("; %s of %s is %s", i.Cause, i.Subject, i.Reason)
			}
		case took > 0:
			state, t.times = "recovered in "+seconds(took), append(t.times, took)
			fallthrough
		default:
			t.recovered++
		}
		kinds[f.Kind] = t
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", f.Injected.Format(time.TimeOnly), f.Kind, f.Target, seconds(f.Mended.Sub(f.Injected)), state)
	}
	fmt.Fprintln(out, "\nFAULT\tINJECTED\tWRITING BEFORE THE MEND\tMEDIAN\tSLOWEST")
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		t, median, slowest := kinds[kind], "-", "-"
		if slices.Sort(t.times); len(t.times) > 0 {
			median, slowest = seconds(t.times[len(t.times)/2]), seconds(slices.Max(t.times))
		}
		recovered := fmt.Sprint(t.recovered)
		if !slices.ContainsFunc(e.Faults, func(f Fault) bool { return f.Kind == kind && len(f.Victims) > 0 }) {
			recovered = "-"
		}
		fmt.Fprintf(out, "%s\t%d\t%s\t%s\t%s\n", kind, t.injected, recovered, median, slowest)
	}
}

func reportRepairs(out io.Writer, repairs []Repair) {
	counts := map[string]int{}
	for _, r := range repairs {
		counts[r.Cause+"\t"+r.Result]++
	}
	fmt.Fprintln(out, "\nCAUSE\tRESULT\tREPAIRS")
	for _, row := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "%s\t%d\n", row, counts[row])
	}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0f s", d.Seconds()) }
