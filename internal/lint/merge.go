package lint

import (
	"slices"

	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// A mistake is a cause at a place in a source, through however many overlays and releases it is reached.
type mistake struct{ cause, at string }

// A merger makes one diagnosis of those of the groups.
type merger struct {
	check.Diagnosis
	examined bool
	// first has the index of each mistake's finding.
	first  map[mistake]int
	missed map[string]bool
}

// add does not count what the group has borrowed.
func (m *merger) add(d check.Diagnosis, borrowed snapshot.Checked) {
	m.examined = m.examined || d.NothingExamined == nil
	m.Checked.Workloads += d.Checked.Workloads
	m.Checked.PVCs += d.Checked.PVCs - borrowed.PVCs
	m.Checked.PVs += d.Checked.PVs - borrowed.PVs
	m.Checked.Classes += d.Checked.Classes - borrowed.Classes
	m.Checked.PassedOver += d.Checked.PassedOver
	for _, what := range d.Unseen {
		m.miss(what)
	}
	earlier := len(m.Findings)
	for _, f := range d.Findings {
		key := mistake{f.Cause, f.Location.String()}
		if i, seen := m.first[key]; seen && i < earlier {
			join(&m.Findings[i], f)
		} else {
			m.first[key], m.Findings = len(m.Findings), append(m.Findings, f)
		}
	}
}

func (m *merger) miss(what string) {
	if !m.missed[what] {
		m.missed[what], m.Unseen = true, append(m.Unseen, what)
	}
}

func join(into *finding.Finding, f finding.Finding) {
	places := placesOf(*into)
	for _, place := range placesOf(f) {
		same := func(p finding.Place) bool { return p.Object == place.Object && *p.Location == *place.Location }
		if !slices.ContainsFunc(places, same) {
			places = append(places, place)
		}
	}
	if len(places) > 1 {
		into.Reaches = places
	}
	into.Confidence = slices.MinFunc([]finding.Confidence{into.Confidence, f.Confidence}, finding.Confidence.Compare)
}

func placesOf(f finding.Finding) []finding.Place {
	if f.Reaches != nil {
		return f.Reaches
	}
	return []finding.Place{{Object: f.Subject, Location: f.Location, SuggestedFix: f.SuggestedFix}}
}
