//go:build !linux

package mount

import (
	"context"
	"errors"
	"fmt"
)

var errNotLinux = fmt.Errorf("inspecting mounts needs Linux: %w", errors.ErrUnsupported)

func readTable(context.Context, string) (Table, error)     { return nil, errNotLinux }
func readProcessTable(context.Context, int) (Table, error) { return nil, errNotLinux }
func otherNamespaces(context.Context) ([]Namespace, error) { return nil, errNotLinux }
func holders(context.Context, []Mount) (Usage, error)      { return Usage{}, errNotLinux }

func probe(context.Context, []Mount, probeOptions, func(probeMessage)) error { return errNotLinux }
