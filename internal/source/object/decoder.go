// Package object turns Kubernetes objects into facts. Dumps and live clusters
// share it, so both give the same findings. It decodes only the fields that
// checks use: nothing of a Secret, and no environment value.
package object

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/message"
)

// Decoder adds objects to a snapshot.
type Decoder struct {
	into     *snapshot.Snapshot
	messages *message.Collector
	count    int
	assumed  snapshot.Kind
	selector labels.Selector
}

// NewDecoder returns a decoder that writes to into, and hands events to messages.
func NewDecoder(into *snapshot.Snapshot, messages *message.Collector) *Decoder {
	return &Decoder{into: into, messages: messages}
}

// Count returns the number of objects read so far.
func (d *Decoder) Count() int { return d.count }

// ErrNoKind means that a document is not a Kubernetes object.
var ErrNoKind = errors.New(`it has no "kind", so it is not a Kubernetes object`)

// lenient accepts what a dump picks up on its way through editors and shells.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// wire is the part of one kind's JSON that unmoor reads.
type wire interface {
	metadata() *header
	// addTo is given the converted metadata.
	addTo(d *Decoder, meta snapshot.Meta)
}

// wires has the kinds that checks need.
var wires = map[snapshot.Kind]func() wire{
	snapshot.KindPod:              func() wire { return &pod{} },
	snapshot.KindPVC:              func() wire { return &claim{} },
	snapshot.KindPV:               func() wire { return &volume{} },
	snapshot.KindNode:             func() wire { return &node{} },
	snapshot.KindEvent:            func() wire { return &event{} },
	snapshot.KindLease:            func() wire { return &lease{} },
	snapshot.KindDeployment:       func() wire { return &deployment{} },
	snapshot.KindReplicaSet:       func() wire { return &replicaSet{} },
	snapshot.KindVolumeAttachment: func() wire { return &attachment{} },
	snapshot.KindCSINode:          func() wire { return &csiNode{} },
	snapshot.KindCSIDriver:        func() wire { return &csiDriver{} },
	snapshot.KindStorageClass:     func() wire { return &storageClass{} },
	snapshot.KindIncident:         func() wire { return &incident{} },
	snapshot.KindLonghornVolume:   func() wire { return &longhornVolume{} },
	snapshot.KindVolumeStats:      func() wire { return &volumeStats{} },
}

// Decodes reports whether any check needs objects of the kind.
func Decodes(kind snapshot.Kind) bool { return wires[kind] != nil }

// Assume gives the kind of the objects to come that do not state theirs, as a
// file's path does in a support bundle.
func (d *Decoder) Assume(kind snapshot.Kind) { d.assumed = kind }

// Lenient returns the options that a reader of JSON needs, to pass on all that this package accepts.
func Lenient() json.Options { return lenient }

// ItemKind returns "Pod" for "PodList", and nothing for a mixed "List".
func ItemKind(listKind snapshot.Kind) snapshot.Kind {
	return snapshot.Kind(strings.TrimSuffix(string(listKind), "List"))
}

// Parse is [Parse] with the kind that was assumed.
func (d *Decoder) Parse(raw []byte, implied snapshot.Kind) (Parsed, error) {
	object, err := Parse(raw, cmp.Or(implied, d.assumed))
	if d.selector != nil && slices.Contains(selectable, object.kind) {
		object.selected = d.selector.Matches(labelsOf(raw))
	}
	return object, err
}

// selectable are the kinds that a selector finds.
var selectable = []snapshot.Kind{snapshot.KindPod, snapshot.KindPVC, snapshot.KindPV}

// Select has the pods, PVCs and PVs with these labels noted in [snapshot.Input]. A nil selector notes none.
func (d *Decoder) Select(selector labels.Selector) { d.selector = selector }

// Object adds one object. The items of a typed list do not state their kind,
// so the caller passes it as implied. An empty source stands for the object's own name.
func (d *Decoder) Object(raw []byte, implied snapshot.Kind, source string) error {
	object, err := d.Parse(raw, implied)
	if err == nil {
		d.Add(object, source)
	}
	return err
}

// Add turns an object into facts.
func (d *Decoder) Add(object Parsed, source string) {
	d.count++
	if object.wire == nil {
		return
	}
	if object.kind == snapshot.KindEvent {
		d.into.Input.Events++
	}
	meta := object.wire.metadata().convert(object.kind, source)
	if object.selected {
		d.into.Input.Selected = append(d.into.Input.Selected, meta.Ref)
	}
	d.into.AdvanceClock(meta.Created)
	if object.placement != nil {
		object.placement.addTo(d, &meta)
	}
	object.wire.addTo(d, meta)
}

// Parsed is the part of one object that unmoor reads.
type Parsed struct {
	kind snapshot.Kind
	// wire is nil for a kind that no check needs.
	wire wire
	// placement is set only by [ParseForDrain].
	placement *placement
	selected  bool
}

// Parse decodes one object. It touches no snapshot, so it may run concurrently.
func Parse(raw []byte, implied snapshot.Kind) (Parsed, error) {
	apiVersion, kind := typeOf(raw)
	kind = cmp.Or(kind, implied)
	if kind == "" {
		kind = kindByShape(raw)
	}
	if kind == "" {
		return Parsed{}, ErrNoKind
	}
	if !kind.IsKnown(apiVersion) {
		return Parsed{kind: kind}, nil
	}
	return ParseAs(raw, kind)
}

// ParseAs is [Parse] for an object whose kind is certain. The items of an API server's list state none, and the
// search for it would read each of them to its end.
func ParseAs(raw []byte, kind snapshot.Kind) (Parsed, error) {
	if !Decodes(kind) {
		return Parsed{kind: kind}, nil
	}
	object := wires[kind]()
	if err := json.Unmarshal(raw, object, lenient); err != nil {
		return Parsed{}, fmt.Errorf("this %s is malformed: %w", kind, plainly(err))
	}
	if m := &object.metadata().Metadata; m.Name == "" && m.GenerateName == "" && kind != snapshot.KindEvent {
		return Parsed{}, fmt.Errorf("this %s has no name", kind)
	}
	return Parsed{kind: kind, wire: object}, nil
}

// Used reports whether any check needs the object's kind.
func (p Parsed) Used() bool { return p.wire != nil }

// Ref names the object. Of a kind that no check needs, only the kind is known.
func (p Parsed) Ref() snapshot.Ref {
	if p.wire == nil {
		return snapshot.Ref{Kind: p.kind}
	}
	m := &p.wire.metadata().Metadata
	return snapshot.Ref{Kind: p.kind, Namespace: m.Namespace, Name: m.Name}
}

// Event returns what an event is about, and its reason.
func (p Parsed) Event() (about snapshot.Ref, reason string) {
	if e, ok := p.wire.(*event); ok {
		return cmp.Or(e.InvolvedObject, e.Regarding).Ref, e.Reason
	}
	return snapshot.Ref{}, ""
}

// JSON returns an object that has only the fields which were decoded, and gives the same facts.
func (p Parsed) JSON() ([]byte, error) {
	fields, err := json.Marshal(p.wire, lenient, json.OmitZeroStructFields(true), json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	// Every wire has metadata, so a member follows the comma.
	return append(fmt.Appendf(nil, `{"kind":%q,`, p.kind), fields[1:]...), nil
}

// typeOf reads no further than it must: both fields usually come first.
func typeOf(raw []byte) (apiVersion string, kind snapshot.Kind) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), lenient)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return "", ""
	}
	for (apiVersion == "" || kind == "") && decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken()
		name := key.String()
		if decoder.PeekKind() != '"' {
			if decoder.SkipValue() != nil {
				break
			}
			continue
		}
		value, err := decoder.ReadToken()
		if err != nil {
			break
		}
		switch name {
		case "kind":
			kind = snapshot.Kind(value.String())
		case "apiVersion":
			apiVersion = value.String()
		}
	}
	return apiVersion, kind
}

// plainly words a decoding error without Go's type names.
func plainly(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s has the wrong type or form", semantic.JSONPointer)
	}
	return err
}
