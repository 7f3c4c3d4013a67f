//go:build !linux

package resident

func shed() {}
