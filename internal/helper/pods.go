package helper

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/finding"
	"github.com/unmoor/unmoor/internal/node"
)

// Pods reaches each node through a helper pod, which starts on first use and serves every later call.
type Pods struct{}

var errUnwritten = errors.New("helper pods cannot be started yet")

// New starts nothing yet.
func New(*rest.Config, Options) (*Pods, error) { return &Pods{}, nil }

// Look implements [node.Access].
func (p *Pods) Look(context.Context, string, []device.Volume) (node.Sight, error) {
	return node.Sight{}, errUnwritten
}

// Do implements [node.Access].
func (p *Pods) Do(context.Context, finding.Step) (node.Report, error) { return node.Report{}, errUnwritten }

// Dismiss removes one node's helper.
func (p *Pods) Dismiss(string) {}

// Close removes every helper.
func (p *Pods) Close() {}
