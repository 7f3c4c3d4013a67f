package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// maxEvidence keeps a finding readable. Its other cases still show under Related.
const maxEvidence = 6

// findingGroup is the matches of one cause that belong together, led by the surest.
type findingGroup struct {
	Match
	cause *Cause
	// named has all that the matches name, each once.
	named []snapshot.Ref
	// exact is true if the objects of its pod were seen, which leaves no doubt about names.
	exact bool
	// leaving is true if that pod is being deleted.
	leaving bool
	// seen adds up the repeats of its messages.
	seen int
	// troubles is how many groups it stands for: more than one, or none, once they have been summarized.
	troubles int
}

// joiner knows what each group has been given already.
type joiner struct {
	entries given[string]
	names   given[snapshot.Ref]
	crowds  given[crowd]
	places  given[place]
}

// place identifies a [finding.Place].
type place struct {
	object snapshot.Ref
	at     snapshot.Location
}

// crowd identifies a list of pods without reading it.
type crowd struct {
	first **snapshot.Pod
	size  int
}

type gift[T comparable] struct {
	to   *findingGroup
	what T
}

type given[T comparable] map[gift[T]]bool

// add reports whether the thing is new to the group.
func (g given[T]) add(to *findingGroup, what T) bool {
	had := len(g)
	g[gift[T]{to, what}] = true
	return len(g) > had
}

// join makes one trouble of the matches that share a key, a pod or a volume.
func join(cause *Cause, cases []*Match) []*findingGroup {
	// A match that names nothing comes last, to join one that does. A risk to data leads its group.
	slices.SortStableFunc(cases, func(a, b *Match) int {
		if a.DataAtRisk && !b.DataAtRisk {
			return -1
		} else if b.DataAtRisk && !a.DataAtRisk {
			return 1
		}
		return cmp.Or(cmp.Compare(a.vagueness(), b.vagueness()), cmp.Compare(b.weight(), a.weight()), a.Confidence.Compare(b.Confidence))
	})
	var groups []*findingGroup
	byKey := map[string]*findingGroup{}
	j := joiner{given[string]{}, given[snapshot.Ref]{}, given[crowd]{}, given[place]{}}
	for _, c := range cases {
		keys := c.keys()
		var t *findingGroup
		for _, key := range keys {
			t = cmp.Or(t, byKey[key])
		}
		if len(keys) == 0 && len(groups) > 0 {
			t = groups[0]
		}
		if t == nil {
			t = &findingGroup{Match: *c, cause: cause, troubles: 1}
			for _, finish := range c.ifLeading {
				finish(&t.Match)
			}
			t.Subject, t.Evidence, t.Reaches = c.subject(), nil, nil
			groups = append(groups, t)
		}
		j.add(t, c)
		for _, key := range keys {
			byKey[key] = t
		}
	}
	for _, t := range groups {
		if len(t.Reaches) == 1 {
			t.Reaches = nil
		}
		t.Related = nil
		for _, ref := range t.named {
			if !ref.MayBe(t.Subject) {
				t.Related = append(t.Related, ref)
			}
		}
	}
	return groups
}

func (c *Match) vagueness() int {
	switch {
	case c.Message == nil && c.About.PodUID != "":
		return 0
	case c.Message == nil:
		return 1
	case c.About.Pod.Name != "" || c.About.Volume != "":
		return 2
	default:
		return 3
	}
}

// weight lets a message that has led to a plan lead its group, and then the signature that knows best.
func (c *Match) weight() int {
	switch {
	case c.Message == nil:
		return 0
	case len(c.Plan) > 0:
		return 2 * int(Site+1)
	default:
		return 2*int(c.rank) + min(len(c.Advice), 1)
	}
}

func (c *Match) keys() []string {
	if c.Key != "" {
		return []string{c.Key}
	}
	var keys []string
	if c.About.Pod.Name != "" {
		keys = append(keys, "pod "+c.About.Pod.String())
	}
	if c.About.PodUID != "" {
		keys = append(keys, "uid "+c.About.PodUID)
	}
	if c.About.Table != "" {
		keys = append(keys, "table "+c.About.Table)
	}
	if volume := c.About.Volume; isPersistent(volume) {
		keys = append(keys, "volume "+volume)
	} else if volume != "" {
		keys = append(keys, "volume "+c.About.Pod.Namespace+"/"+volume)
	}
	if object := c.About.Object; object.Name != "" {
		keys = append(keys, string(object.Kind)+" "+object.String())
	}
	return keys
}

// isPersistent tells a provisioned volume's name, which is unique in the
// cluster, from a name such as "data", which may be a pod's own word for one.
func isPersistent(volume string) bool { return strings.HasPrefix(volume, "pvc-") }

// named returns what the match names, best subject first.
func (c *Match) named() []snapshot.Ref {
	refs := []snapshot.Ref{c.Subject, c.About.Pod, c.About.Object}
	if isPersistent(c.About.Volume) {
		refs = append(refs, snapshot.Ref{Kind: snapshot.KindPV, Name: c.About.Volume})
	}
	return slices.DeleteFunc(append(refs, c.Related...), func(ref snapshot.Ref) bool { return ref.Name == "" })
}

func (c *Match) subject() snapshot.Ref {
	if named := c.named(); len(named) > 0 {
		return named[0]
	}
	if c.About.Node != "" {
		return snapshot.Ref{Kind: snapshot.KindNode, Name: c.About.Node}
	}
	return snapshot.Ref{Kind: snapshot.KindInput, Name: c.Evidence[0].Source}
}

// entryOf names the log entry that a message was read from, whichever of its lines matched.
func entryOf(m *snapshot.Message) string {
	if m.Last.Input != "" {
		return m.Last.Input + ":" + strconv.Itoa(m.Last.Line)
	}
	return m.Quotes[0].Source
}

func (j *joiner) add(t *findingGroup, c *Match) {
	// Two signatures may match one line, which has then been seen once.
	if m := c.Message; m != nil && j.entries.add(t, entryOf(m)) {
		t.count(m.Count)
	}
	name := func(ref snapshot.Ref) {
		if j.names.add(t, ref) {
			t.named = append(t.named, ref)
		}
	}
	for _, ref := range c.named() {
		name(ref)
	}
	for _, pods := range c.crowds {
		if j.crowds.add(t, crowd{&pods[0], len(pods)}) {
			for _, pod := range pods {
				name(pod.Ref)
			}
		}
	}
	for _, reached := range c.places() {
		if j.places.add(t, place{reached.Object, *reached.Location}) {
			t.Reaches = append(t.Reaches, reached)
			name(reached.Object)
		}
	}
	t.cite(c.Evidence...)
}

// places returns what a match in a manifest reaches, its own subject first.
func (c *Match) places() []finding.Place {
	if c.Location == nil {
		return nil
	}
	return append([]finding.Place{{Object: c.Subject, Location: c.Location, SuggestedFix: c.SuggestedFix}},
		c.Reaches...)
}

func (t *findingGroup) count(times int) {
	if t.seen += times; t.seen > 1 {
		t.Count = t.seen
	}
}

func (t *findingGroup) cite(all ...finding.Evidence) {
	for _, evidence := range all {
		same := func(e finding.Evidence) bool { return e.Text == evidence.Text }
		if len(t.Evidence) < maxEvidence && !slices.ContainsFunc(t.Evidence, same) {
			t.Evidence = append(t.Evidence, evidence)
		}
	}
}
