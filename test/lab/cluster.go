//go:build linux

// Package lab runs a real two-node Kubernetes cluster in Linux namespaces, with
// a CSI driver whose volumes can be made to fail. See docs/development/testing.md.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/test/lab/internal/driver"
	"github.com/unmoor/unmoor/test/lab/internal/helper"
	"github.com/unmoor/unmoor/test/lab/internal/janitor"
	"github.com/unmoor/unmoor/test/lab/internal/machine"
	"github.com/unmoor/unmoor/test/lab/internal/pki"
)

// The names of the nodes.
const (
	NodeA = "node-a"
	NodeB = "node-b"
)

var initialized bool

// Init must be the first call in main or TestMain. The lab's own processes are
// copies of the calling program, and in those Init does not return.
func Init() {
	helper.Dispatch(janitor.Role, machine.Init, driver.Plugin, driver.FUSEDaemon)
	initialized = true
}

// Options adjust Start.
type Options struct {
	// Progress, if set, gets a line as each stage begins.
	Progress io.Writer
	// BindingRetry is how often the PV controller tries a binding again: 1 s unless it is set. Kubernetes' default is 15 s.
	BindingRetry time.Duration
}

// A Cluster is a running cluster. Parallel tests may share one, as long as
// they break no node.
type Cluster struct {
	Dir        string               // holds the cluster's files, until Close
	Kubeconfig string               // the administrator's, for use on the host
	Config     *rest.Config         // the administrator's
	Client     kubernetes.Interface // the administrator's
	Cloud      *driver.Cloud        // attaches and detaches behind Kubernetes' back
	Nodes      []*Node

	options   Options
	tools     tools
	janitor   *janitor.Janitor
	authority *pki.Authority
	control   *machine.Machine
	server    string // the API server's URL on the host
	images    string // the archive of the built-in ones

	mu      sync.Mutex // guards what AddNode changes
	daemons []machine.Daemon
	every   []*Node
	added   int

	etcd, apiServer machine.Daemon

	life       context.Context // of the background work
	end        context.CancelFunc
	background sync.WaitGroup
	close      func() error
}

// Start returns a cluster whose nodes are ready to run pods with volumes. ctx
// bounds only the start. If it fails, nothing is left behind.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	return start(ctx, options,
		stage{"starting the storage driver", (*Cluster).startStorage},
		stage{"starting the nodes", (*Cluster).startNodes})
}

type stage struct {
	name string
	run  func(*Cluster, context.Context) error
}

// start starts the control plane, and then runs the other stages.
func start(ctx context.Context, options Options, others ...stage) (*Cluster, error) {
	if !initialized {
		return nil, errors.New("call lab.Init first in main or TestMain")
	}
	if os.Geteuid() != 0 {
		return nil, errors.New("the test cluster needs root")
	}
	c := &Cluster{options: options}
	var err error
	if c.tools, err = findTools(); err != nil {
		return nil, err
	}
	if c.janitor, err = janitor.Start(); err != nil {
		return nil, err
	}
	c.Dir = c.janitor.Dir
	c.life, c.end = context.WithCancel(context.Background())
	c.close = sync.OnceValue(func() error {
		c.end()
		c.background.Wait()
		return c.janitor.Sweep()
	})

	for _, stage := range append([]stage{
		{"preparing " + c.Dir, (*Cluster).prepare},
		{"starting the control plane", (*Cluster).startControlPlane},
	}, others...) {
		if options.Progress != nil {
			fmt.Fprintln(options.Progress, stage.name)
		}
		if err := stage.run(c, ctx); err != nil {
			err = fmt.Errorf("%s: %w", stage.name, err)
			if !errors.Is(ctx.Err(), context.Canceled) {
				err = fmt.Errorf("%w\n%s", err, c.Logs("", 8))
			}
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Close removes the cluster and all that it made. The same happens when the
// program ends without calling it.
func (c *Cluster) Close() error { return c.close() }

// Node returns the node of that name, and panics if there is none.
func (c *Cluster) Node(name string) *Node {
	for _, node := range c.everyNode() {
		if node.Name == name {
			return node
		}
	}
	panic(fmt.Sprintf("the cluster has no node %q", name))
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *Cluster) prepare(context.Context) error {
	for _, dir := range []string{c.Dir, c.tools.dir} {
		if machine.Hides(dir) {
			return fmt.Errorf("the nodes cannot see %s: point TMPDIR and UNMOOR_TOOLS outside /dev, /run, /var/lib and /var/log", dir)
		}
	}
	// go run deletes its program, and a node may boot long after that.
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.path("lab"), program, 0o755); err != nil {
		return err
	}
	if err := c.janitor.Cgroup.Create(); err != nil {
		return err
	}
	return c.writeCertificates()
}

func (c *Cluster) newMachine(name string) *machine.Machine {
	return &machine.Machine{
		Name:    name,
		Dir:     c.path(name),
		Cgroup:  c.janitor.Cgroup.Child(name),
		Program: c.path("lab"),
		Path:    c.tools.path(),
	}
}

func (c *Cluster) newDaemon(on *machine.Machine, name string, argv ...string) machine.Daemon {
	daemon := machine.Daemon{Machine: on, Name: name, Argv: argv}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.daemons = append(c.daemons, daemon)
	return daemon
}

func (c *Cluster) allDaemons() []machine.Daemon {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.daemons)
}

func (c *Cluster) startNodes(ctx context.Context) (err error) {
	if c.images, err = c.writeImages(ctx, nil); err != nil {
		return err
	}
	for i, name := range []string{NodeA, NodeB} {
		node, err := c.newNode(name, i+1)
		if err != nil {
			return err
		}
		if err := c.attachBootDisk(ctx, name); err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, node)
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range c.Nodes {
		group.Go(func() error { return node.join(ctx) })
	}
	group.Go(func() error { return c.waitForNamespace(ctx, metav1.NamespaceDefault) })
	return group.Wait()
}
