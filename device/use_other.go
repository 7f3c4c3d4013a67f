//go:build !linux

package device

import (
	"context"
	"errors"
)

func findUsers(context.Context, []*Disk, []Usage) error { return errors.ErrUnsupported }
