//go:build !linux

package device

import (
	"context"
	"errors"
	"fmt"
)

func read(ctx context.Context, t tree) (*Machine, error) {
	if t.Live {
		return nil, fmt.Errorf("only the disks of a Linux machine, or a copy of its /sys, can be read: %w",
			errors.ErrUnsupported)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return t.survey(t.listBlocks)
}

func withWatchdog[T any](work func() (T, error)) (T, error) { return work() }

func identifyNamespace(Block) ([]byte, error) { return nil, errors.ErrUnsupported }
