//go:build !linux

package helper

import (
	"context"
	"errors"
	"io"
)

// Serve needs Linux.
func Serve(context.Context, io.Reader, io.Writer) error {
	return errors.New("the helper works on a node's mounts, and runs only on Linux")
}
