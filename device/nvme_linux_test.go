package device

import (
	"strings"
	"testing"
	"unsafe"
)

func TestNVMeCommandHasTheKernelsLayout(t *testing.T) {
	var c nvmeCommand
	got := [...]uintptr{unsafe.Offsetof(c.namespace), unsafe.Offsetof(c.address), unsafe.Offsetof(c.length), unsafe.Sizeof(c)}
	if want := [...]uintptr{4, 24, 36, nvmeIoctlAdmin >> 16 & 0x1fff}; got != want {
		t.Errorf("got offsets and size %v, want %v", got, want)
	}
}

func TestIdentifyAsksOnlyTheDiskItself(t *testing.T) {
	if _, err := identifyNamespace(Block{Path: "/dev/null"}); err == nil || !strings.Contains(err.Error(), "not that of device") {
		t.Errorf("got %v", err)
	}
}
