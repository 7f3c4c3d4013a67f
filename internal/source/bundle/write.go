package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/object"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// Builder gathers the objects of a bundle. The zero value is empty.
type Builder struct {
	// items has one object on each line, so that evidence can cite it.
	items bytes.Buffer
	count int
	err   error
}

// storageReason picks the events that are worth having though no signature knows
// them. Others may quote a container: its command, or the output of a probe or hook.
var storageReason = regexp.MustCompile(`Volume|Mount|Attach|Detach|Provision|Binding|Claim|Resiz|Schedul|FileSystem|WaitFor`)

// Keep adds the fields of an object that unmoor reads, without the credentials
// in them. matched says that a signature knows the object's message.
func (b *Builder) Keep(one object.Parsed, matched bool) {
	if !one.Used() {
		return
	}
	if _, reason := one.Event(); one.Ref().Kind == snapshot.KindEvent && !matched && !storageReason.MatchString(reason) {
		return
	}
	raw, err := one.JSON()
	if err == nil {
		raw, err = redact(raw)
	}
	if b.count++; b.count > 1 {
		b.items.WriteString(",\n")
	}
	b.items.Write(raw)
	b.err = cmp.Or(b.err, err)
}

// Len returns the number of objects kept.
func (b *Builder) Len() int { return b.count }

// redact is needed because a bundle holds the objects, and not the facts that were made of them.
// It covers every string, so that a field which is added later is covered too.
func redact(raw []byte) ([]byte, error) {
	var out bytes.Buffer
	from, to := jsontext.NewDecoder(bytes.NewBuffer(raw)), jsontext.NewEncoder(&out)
	for previous := ""; ; {
		token, err := from.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		} else if err != nil {
			return nil, err
		}
		text := token.String()
		if token.Kind() == '"' && slices.Contains([]string{"message", "note", "summary", "text"}, previous) {
			token = jsontext.String(safetext.Redact(text))
		} else if token.Kind() == '"' {
			token = jsontext.String(safetext.RedactIdentifier(text))
		}
		if err := to.WriteToken(token); err != nil {
			return nil, err
		}
		previous = text
	}
}

// Write writes the archive. facts is the snapshot that the objects were kept from.
func (b *Builder) Write(w io.Writer, facts *snapshot.Snapshot, scope string, stuckAfter time.Duration) error {
	if b.err != nil {
		return b.err
	}
	m := Manifest{
		Version: Version, Scope: scope, Objects: b.count, StuckAfter: Duration(stuckAfter),
		Now: facts.Now.UTC(), Live: facts.Live, Listed: slices.Sorted(maps.Keys(facts.Listed)), Focus: facts.Focus,
		Unseen: facts.Unseen, StillIdle: facts.StillIdle, Context: facts.Cluster.Context,
	}
	manifest, err := json.Marshal(m, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	add := func(name string, parts ...[]byte) error {
		content := slices.Concat(parts...)
		if err := archive.WriteHeader(&tar.Header{Name: "unmoor-bundle/" + name, Mode: 0o600, Size: int64(len(content)), ModTime: m.Now}); err != nil {
			return err
		}
		_, err := archive.Write(content)
		return err
	}
	return cmp.Or(
		add("manifest.json", manifest, []byte("\n")),
		add("objects.json", []byte(`{"apiVersion":"v1","kind":"List","items":[`+"\n"), b.items.Bytes(), []byte("\n]}\n")),
		archive.Close(),
		compressed.Close(),
	)
}
