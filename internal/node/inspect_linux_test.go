package node

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/sys/fusectl"
	"github.com/unmoor/unmoor/internal/sys/worker"
	"github.com/unmoor/unmoor/mount"
)

func TestLookSurvivesEncoding(t *testing.T) {
	onMachine(t, func(m *machine) {
		disk := m.Ext4(staging)
		m.Bind(staging, podMount)
		m.Write(otherMount+"/not-utf8-\xff", "stray")
		m.Hold("exec 3<" + disk.Device + "; cd " + podMount)
		volume := device.Volume{Driver: "example.test", Handle: "a", Context: map[string]string{"devicePath": disk.Device}}
		state, err := m.local.Inspect(m.Context(), "node-a", []device.Volume{volume, volume})
		m.Must(err)
		h := state.Host
		if h.Name != "node-a" || len(h.Mounts) != 2 || len(h.Usage) != 1 || h.Usage[disk.Device[len("/dev/"):]].InUse != device.InUseYes {
			m.Fatalf("saw %+v", h)
		}

		var viaJSON, viaGob State
		text, err := json.Marshal(state)
		m.Must(err)
		m.Must(json.Unmarshal(text, &viaJSON))
		var packed bytes.Buffer
		m.Must(gob.NewEncoder(&packed).Encode(state))
		m.Must(gob.NewDecoder(&packed).Decode(&viaGob))
		for name, got := range map[string]State{"JSON": viaJSON, "gob": viaGob} {
			if diff := cmp.Diff(state, got, cmpopts.EquateEmpty()); diff != "" {
				m.Errorf("through %s (-sent +got):\n%s", name, diff)
			}
		}
	})
}

func TestProbesDoNotPileUp(t *testing.T) {
	onMachine(t, func(m *machine) {
		daemon := m.FUSE("bucket", podMount)
		mounted, _ := m.mountAt(podMount)
		connections, err := fusectl.Open(mounted.Device)
		m.Must(err)
		defer connections.Close()
		control, err := fusectl.OpenControl()
		m.Must(err)
		defer control.Close()
		local := m.local.Remembering()
		expect := func(want mount.Health) {
			m.Helper()
			state, err := local.Inspect(m.Context(), "node-a", nil)
			if m.Must(err); len(state.Host.Mounts) != 1 || state.Host.Mounts[0].Health != want {
				m.Fatalf("saw %+v, want one mount that is %s", state.Host.Mounts, want)
			}
		}

		daemon.Hang()
		for range 3 {
			expect(mount.Hung)
		}
		if waiting, _ := control.Waiting(mounted.Device); waiting != 1 {
			m.Errorf("three looks left %d requests waiting", waiting)
		}
		m.Must(connections[mounted.Device].Abort())
		m.Eventually("the probe has returned", func() bool { return worker.Stranded() == 0 })
		expect(mount.Dead)
	})
}
