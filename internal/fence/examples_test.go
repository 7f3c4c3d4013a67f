//go:build unix

package fence_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/fence"
)

func TestTheIPMIExampleGoesByEachID(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		// The fourth argument is the BMC's address, which here is its answer too.
		"ipmitool": "#!/bin/sh\necho \"Chassis Power is $4\"\n",
		"hosts":    "off worker\noff metal://new\noff iqn.new\r\n\non iqn.old",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("IPMI_HOSTS", filepath.Join(dir, "hosts"))
	t.Setenv("IPMI_USER", "admin")
	command, err := fence.ParseCommand("../../examples/fence/ipmi.sh", time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	for machine, off := range map[fence.Machine]bool{
		{Node: "worker"}:                    true,
		{Node: "worker", NodeID: "iqn.new"}: true,
		{Node: "worker", ProviderID: "metal://new", NodeID: "unlisted"}: true,
		{Node: "worker", ProviderID: "metal://new", NodeID: "iqn.old"}:  false,
		{Node: "worker", NodeID: "iqn.old"}:                             false,
		{Node: "worker", NodeID: "unlisted"}:                            false,
		{Node: "unlisted"}:                                              false,
	} {
		if err := command.Off(t.Context(), machine); (err == nil) != off {
			t.Errorf("%+v: want off to be %t, got error %v", machine, off, err)
		}
	}
}
