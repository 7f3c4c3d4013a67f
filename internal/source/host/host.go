// Package host reads the state of this node: mounts,
// their health and holders, and the kubelet's directories. It changes nothing, and
// never waits on a stuck mount.
package host

import (
	"sync"

	"github.com/unmoor/unmoor/mount"
)

// Options say where to look.
type Options struct {
	// Roots are the kubelet roots. Without any, they are searched for.
	Roots []string
	// Memory is for a caller that looks again and again. It may be nil.
	Memory *Memory
	// Watcher is for a caller that may go on to abort a hung FUSE connection. It may be nil.
	Watcher *mount.Watcher
}

// Memory keeps probes from piling up. One that a hung FUSE daemon has read can never be
// taken back, so that connection is not asked again for as long as it has a request waiting.
type Memory struct {
	mu sync.Mutex
	// waitedOn are the connections that kept a probe.
	waitedOn []mount.Device
}
