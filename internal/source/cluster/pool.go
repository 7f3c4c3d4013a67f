package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
)

const (
	// atOnce is how many requests are under way together.
	atOnce = 8
	// manyNames is the number of objects from which one list is cheaper than asking for each.
	manyNames = 64
	// manyEvents is lower, since the server reads all of a namespace's Events to find those of one object.
	manyEvents = 8
)

// pool holds all that the server has answered, which may be more than the scope needs.
type pool struct {
	*Cluster
	progress func(objects int64, kind string)
	received atomic.Int64
	// takesParts lets a list with no end pass as a refusal. A repair must not miss a pod, so there it is an error.
	takesParts bool
	forDrain   bool

	objects map[snapshot.Ref]object.Parsed
	// answers has each query that was made, and the server's refusal if there was one.
	answers map[query]error
	// fresh is what has come in since it was last taken.
	fresh []object.Parsed
}

// load makes the queries that have no answer yet. A refusal is an answer.
func (p *pool) load(ctx context.Context, queries ...query) error {
	var asked []query
	for _, q := range cheapest(queries, p.answered) {
		if !p.answered(q) {
			p.answers[q] = nil
			asked = append(asked, q)
		}
	}
	found, refusals := make([][]object.Parsed, len(asked)), make([]error, len(asked))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, q := range asked {
		group.Go(func() (err error) {
			switch found[i], err = p.fetch(ctx, q); {
			case apierrors.IsForbidden(err), apierrors.IsNotFound(err), p.takesParts && errors.Is(err, errEndless):
				refusals[i] = err
			case err != nil:
				return p.explain(q.resource.Plural, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, q := range asked {
		p.answers[q] = refusals[i]
		p.put(found[i]...)
	}
	return nil
}

// need is load, and then tries the other verb for what was refused: a role may
// allow get and not list, or list and not get.
func (p *pool) need(ctx context.Context, queries ...query) error {
	if err := p.load(ctx, queries...); err != nil {
		return err
	}
	var again []query
	for _, q := range queries {
		if q.name != "" && !p.seen(q) {
			again = append(again, q, q.whole())
		}
	}
	return p.load(ctx, again...)
}

func (p *pool) put(objects ...object.Parsed) {
	for _, one := range objects {
		p.objects[one.Ref()] = one
	}
	p.fresh = append(p.fresh, objects...)
}

// whole returns the list that has everything which q asks for.
func (q query) whole() query { return query{resource: q.resource, namespace: q.namespace} }

// cheapest puts one list in place of many questions about its objects, unless that list was tried.
func cheapest(queries []query, answered func(query) bool) []query {
	parts := map[query]map[query]bool{}
	for _, q := range queries {
		if parts[q.whole()] == nil {
			parts[q.whole()] = map[query]bool{}
		}
		if !answered(q) {
			parts[q.whole()][q] = true
		}
	}
	queries = slices.Clone(queries)
	for i, q := range queries {
		whole, many := q.whole(), manyNames
		if q.resource == events {
			many = manyEvents
		}
		if !answered(whole) && (parts[whole][whole] || len(parts[whole]) >= many) {
			queries[i] = whole
		}
	}
	return queries
}

func (p *pool) answered(q query) bool {
	_, asked := p.answers[q]
	return asked || p.seen(q)
}

// seen reports whether all that q asks for is in the pool.
func (p *pool) seen(q query) bool {
	if _, have := p.objects[q.resource.Ref(q.namespace, q.name)]; have && q.name != "" {
		return true
	}
	return slices.ContainsFunc([]query{q, q.whole()}, func(q query) bool {
		refusal, asked := p.answers[q]
		return asked && refusal == nil
	})
}

// refusal returns why q was not seen, or nil if it was.
func (p *pool) refusal(q query) error {
	switch {
	case p.seen(q):
		return nil
	case p.answers[q] != nil:
		return p.answers[q]
	default:
		return p.answers[q.whole()]
	}
}

func (p *pool) fetch(ctx context.Context, q query) ([]object.Parsed, error) {
	parse := func(raw []byte) (object.Parsed, error) {
		p.progress(p.received.Add(1), q.resource.Plural)
		return p.parse(raw, q.resource.Kind)
	}
	// Not every reference is validated, and a PVC named ../secrets/x must lead nowhere.
	if !isSegment(q.namespace) || !isSegment(q.name) {
		return nil, nil
	}
	if q.name == "" {
		return list(ctx, p.Cluster, q, parse)
	}
	raw, err := request[jsontext.Value](ctx, p.Cluster, q, "")
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	one, err := parse(raw)
	return []object.Parsed{one}, err
}

func (p *pool) parse(raw []byte, kind snapshot.Kind) (object.Parsed, error) {
	if p.forDrain {
		return object.ParseForDrain(raw, kind)
	}
	return object.ParseAs(raw, kind)
}

func isSegment(name string) bool {
	return name != "." && name != ".." && !strings.ContainsAny(name, "/%")
}
