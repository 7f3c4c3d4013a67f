//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// allowance is what a repair may take beyond the cloud's operations.
const allowance = 20 * time.Second

func seconds(d time.Duration) string {
	if d >= *benchCap {
		return fmt.Sprintf("over %.0f s", benchCap.Seconds())
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// median is the cap if every sample failed.
func (s *side) median() time.Duration {
	if len(s.times) == 0 {
		return *benchCap
	}
	return slices.Sorted(slices.Values(s.times))[len(s.times)/2]
}

func (s *side) String() string {
	switch {
	case len(s.times) == 0:
		return "failed"
	case len(s.times) > 1 && s == s.row.fix:
		return fmt.Sprintf("%s (%.0f–%.0f)", seconds(s.median()), slices.Min(s.times).Seconds(), slices.Max(s.times).Seconds())
	case len(s.row.rivals) > 1 && slices.Contains(s.row.rivals, s):
		return seconds(s.median()) + " " + s.name
	}
	return seconds(s.median())
}

func (r *benchRow) unavoidable() time.Duration { return time.Duration(r.operations) * r.habits.Latency }

// targets names each of the row's targets, and says whether fix met it.
func (r *benchRow) targets() (verdicts []string) {
	judge := func(target string, limit time.Duration) {
		if r.fix.median() > limit {
			verdicts = append(verdicts, target+": **missed**")
		} else {
			verdicts = append(verdicts, target+": met")
		}
	}
	limit := r.within
	if r.operations > 0 {
		limit = max(limit, r.unavoidable()+allowance)
	}
	if limit > 0 {
		judge(fmt.Sprintf("%.0f s", limit.Seconds()), limit)
	}
	if r.halves && r.habits.Latency == 0 {
		for _, rival := range r.rivals {
			judge("half of "+rival.name, rival.median()/2)
		}
	}
	return verdicts
}

// table is in the form that docs/development/benchmarks.md has.
func table(rows []*benchRow) string {
	text := "| Row | Cloud operations | `fix` | By hand | Stock Kubernetes | Target |\n|---|---|---|---|---|---|\n"
	var lines []string
	for _, r := range rows {
		var operations string
		if r.operations > 0 {
			operations = fmt.Sprintf("%d × %.0f s", r.operations, r.habits.Latency.Seconds())
		}
		var byHand []string
		for _, rival := range r.rivals {
			byHand = append(byHand, rival.String())
		}
		lines = append(lines, fmt.Sprintf("| `%s` | %s | %s | %s | %s | %s |\n",
			r, operations, r.fix, strings.Join(byHand, "; "), r.stock, strings.Join(r.targets(), "; ")))
	}
	return text + strings.Join(lines, "")
}
