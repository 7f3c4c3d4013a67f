package check

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/outline"
)

const (
	// maxAlike is how many findings may say the same of different objects before they become one.
	maxAlike = 10
	// maxUnlike is the same for those that differ in their error's words, and get the same advice.
	maxUnlike = 100
)

// verdict is what a finding tells its reader, apart from names and the error's own words.
type verdict struct {
	signature, driver, advice string
	severity                  finding.Severity
	confidence                finding.Confidence
	outlook                   finding.Outlook
}

// summarize makes one of the troubles that many messages show alike. One that a command repairs or rescues stays apart.
func (s *Pass) summarize(groups []*findingGroup) []*findingGroup {
	byCause := map[*Cause][]*findingGroup{}
	for _, t := range groups {
		if t.Message != nil && len(t.Plan) == 0 && !t.DataAtRisk {
			byCause[t.cause] = append(byCause[t.cause], t)
		}
	}
	for _, many := range byCause {
		if len(many) > maxAlike {
			s.summarizeCause(many)
		}
	}
	return slices.DeleteFunc(groups, (*findingGroup).merged)
}

// summarizeCause goes from the closest likeness to the loosest, so that an odd error stands alone for as long as
// the findings are few enough to read.
func (s *Pass) summarizeCause(groups []*findingGroup) {
	type reading struct {
		verdict
		words  []byte
		fields string
	}
	type likeness struct {
		verdict
		outline uint64
		fields  string
	}
	readings, vocabulary, withFields := make([]reading, len(groups)), new(outline.Vocabulary), map[string]int{}
	for i, t := range groups {
		r := reading{s.verdictOf(t), []byte(wordsOf(t.Message, Cite(t.Message.Quotes...))), fmt.Sprint(t.Message.Fields)}
		readings[i] = r
		vocabulary.Learn(r.words)
		withFields[r.fields]++
	}
	mergeAlike := func(most int, likenessOf func(reading) likeness) {
		alike := map[likeness][]*findingGroup{}
		for i, t := range groups {
			if !t.merged() {
				key := likenessOf(readings[i])
				alike[key] = append(alike[key], t)
			}
		}
		for _, all := range alike {
			if len(all) > most {
				all[0].merge(all[1:])
			}
		}
	}
	mergeAlike(maxAlike, func(r reading) likeness {
		if withFields[r.fields] <= maxAlike {
			r.fields = ""
		}
		return likeness{r.verdict, vocabulary.Outline(r.words, maxAlike+1), r.fields}
	})
	// A word that many share is still a name, if there are many such words.
	mergeAlike(maxAlike, func(r reading) likeness {
		return likeness{verdict: r.verdict, outline: vocabulary.Outline(r.words, max(maxAlike+1, len(groups)/maxAlike))}
	})
	mergeAlike(maxUnlike, func(r reading) likeness { return likeness{verdict: r.verdict} })
}

func (s *Pass) verdictOf(t *findingGroup) verdict {
	c := t.Match
	s.name(t.cause, &c)
	s.tailor(t.cause, &c)
	v := verdict{c.Message.Signature, c.Fields["driver"], "", c.Severity, c.Confidence, c.Outlook}
	if len(c.Advice) > 0 {
		v.advice = c.Advice[0].Text
	}
	return v
}

func (t *findingGroup) merged() bool { return t.troubles == 0 }

// merge makes the group stand for the others too. It has all their names, and the first few errors as examples.
func (t *findingGroup) merge(others []*findingGroup) {
	has := map[snapshot.Ref]bool{}
	for _, ref := range t.Involved() {
		has[ref] = true
	}
	for _, other := range others {
		for _, ref := range other.Involved() {
			if !has[ref] {
				has[ref], t.Related = true, append(t.Related, ref)
			}
		}
		t.cite(other.Evidence[:min(len(other.Evidence), 1)]...)
		t.count(other.seen)
		t.troubles, other.troubles = t.troubles+other.troubles, 0
	}
}
