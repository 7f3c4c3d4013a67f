//go:build linux

package machine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unmoor/unmoor/test/lab/internal/bay"
	"github.com/unmoor/unmoor/test/lab/internal/cgroup"
	"github.com/unmoor/unmoor/test/lab/internal/helper"
)

const (
	initRole = "init"
	booted   = "booted\n"
)

// Init is a machine's PID 1.
var Init = helper.Role{Name: initRole, Main: runInit}

func runInit(args []string) error {
	name, dir := args[0], args[1]
	if os.Getpid() != 1 {
		return errors.New("not in a namespace of its own")
	}
	signal.Ignore(unix.SIGCHLD) // the kernel then reaps orphans
	if err := unix.Sethostname([]byte(name)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	if err := mountFilesystems(dir); err != nil {
		return err
	}
	if err := shadowHostSettings(); err != nil {
		return err
	}
	if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0); err != nil {
		return err
	}
	// For containers' mount propagation. The host is in none of these peer groups.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""); err != nil {
		return fmt.Errorf("share the mounts: %w", err)
	}
	fmt.Print(booted)
	// The machine lives no longer than its owner, who holds the other end.
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func mountFilesystems(dir string) error {
	// Nothing below may reach the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	// Merely covered, the host's cgroup mounts would still be listed in mountinfo.
	for _, inherited := range []string{"/sys", "/proc"} {
		if err := unix.Unmount(inherited, unix.MNT_DETACH); err != nil {
			return fmt.Errorf("unmount %s: %w", inherited, err)
		}
	}
	for _, m := range []struct{ kind, target string }{
		{"proc", "/proc"},
		{"sysfs", "/sys"},
		{"fusectl", "/sys/fs/fuse/connections"},
		{"tmpfs", "/run"},
	} {
		if err := unix.Mount(m.kind, m.target, m.kind, 0, ""); err != nil {
			return fmt.Errorf("mount %s: %w", m.target, err)
		}
	}
	for _, target := range []string{"/var/lib", "/var/log"} {
		own := filepath.Join(dir, target)
		if err := os.MkdirAll(own, 0o755); err != nil {
			return err
		}
		if err := bind(own, target); err != nil {
			return err
		}
	}
	if err := bay.Of(dir).Mount(); err != nil {
		return err
	}
	return cgroup.Mount()
}

// shadowHostSettings covers files that no namespace makes private. The kubelet
// changes these kernel settings unless they already hold the values it wants.
func shadowHostSettings() error {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	if err != nil {
		return err
	}
	for target, content := range map[string]string{
		"/etc/resolv.conf":                    "",
		"/proc/sys/kernel/keys/root_maxbytes": "25000000\n",
		"/proc/sys/kernel/keys/root_maxkeys":  "1000000\n",
		"/proc/sys/kernel/panic":              "10\n",
		"/proc/sys/kernel/panic_on_oops":      "1\n",
		"/proc/sys/kernel/random/boot_id":     string(bootID),
		"/proc/sys/vm/overcommit_memory":      "1\n",
		"/proc/sys/vm/panic_on_oom":           "0\n",
	} {
		shadow := "/run/shadow" + strings.ReplaceAll(target, "/", "-")
		if err := os.WriteFile(shadow, []byte(content), 0o644); err != nil {
			return err
		}
		if err := bind(shadow, target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func bind(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("bind %s on %s: %w", source, target, err)
	}
	return nil
}

// Hides reports whether a folder of the host is covered by a machine's own.
func Hides(dir string) bool {
	return slices.ContainsFunc([]string{"/dev/", "/run/", "/var/lib/", "/var/log/"}, func(own string) bool {
		return strings.HasPrefix(dir+"/", own)
	})
}
