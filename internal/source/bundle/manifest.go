// Package bundle saves a snapshot of a live cluster as an archive that is fit to
// share. Its objects are an ordinary List, which package dump reads like any
// other. Its manifest holds the facts that no object does.
package bundle

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/unmoor/unmoor/internal/model/snapshot"
)

// Version is the format that this release writes. A new field needs no new
// version, unless a release that ignored it would be misled.
const Version = 1

// maxManifest allows for a selector that picks every pod of the largest cluster.
const maxManifest = 64 << 20

// Manifest describes a bundle.
type Manifest struct {
	// Version comes first in every format: that is how a manifest is recognised.
	Version int `json:"unmoorBundle"`
	// Scope is the arguments that chose what to save, for a person to read.
	Scope string `json:"scope"`
	// Context names the cluster. The server's address is left out, since a bundle is for sharing.
	Context string `json:"context,omitempty"`
	// Objects is how many there are, so that a loss shows.
	Objects    int      `json:"objects"`
	StuckAfter Duration `json:"stuckAfter"`

	Now    time.Time       `json:"now"`
	Live   bool            `json:"live"`
	Listed []snapshot.Kind `json:"listed"`
	Unseen []string        `json:"unseen"`
	Focus  snapshot.Focus  `json:"focus"`
	// StillIdle is [snapshot.Snapshot.StillIdle].
	StillIdle []string `json:"stillIdle,omitempty"`
}

// Duration is written as on the command line.
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// ErrLaterFormat means that a later release wrote the bundle.
var ErrLaterFormat = errors.New("upgrade unmoor to read it")

var manifestStart = regexp.MustCompile(`^\s*\{\s*"unmoorBundle"\s*:`)

// IsManifest reports whether a file that starts with head is a manifest, of any format.
func IsManifest(head []byte) bool { return manifestStart.Match(head) }

// ReadManifest reads a manifest of this format or an earlier one.
func ReadManifest(r io.Reader) (*Manifest, error) {
	raw, err := io.ReadAll(io.LimitReader(r, maxManifest))
	if err != nil {
		return nil, err
	}
	// In a later format the other fields may mean something else.
	var format struct {
		Version int `json:"unmoorBundle"`
	}
	if err = json.Unmarshal(raw, &format); err == nil && format.Version > Version {
		return nil, fmt.Errorf("the bundle has format %d, and this unmoor knows formats up to %d: %w",
			format.Version, Version, ErrLaterFormat)
	}
	var m Manifest
	if err := json.Unmarshal(raw, &m); err != nil || m.Version < 1 || m.Now.IsZero() {
		return nil, errors.New("the bundle's manifest is damaged")
	}
	return &m, nil
}

// Restore makes a snapshot that holds all of the bundle's objects, and no
// others, into the one that was saved.
func (m *Manifest) Restore(into *snapshot.Snapshot) {
	into.Now, into.Live, into.Focus, into.StillIdle = m.Now, m.Live, m.Focus, m.StillIdle
	into.Cluster.Context = m.Context
	for _, kind := range m.Listed {
		into.Listed[kind] = true
	}
}
