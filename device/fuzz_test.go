package device

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzHandle(f *testing.F) {
	for _, handle := range []string{
		"", "vol-0a1", "aws://z/vol-0a1", "projects/p/regions/r/disks/d", "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c", "3f2b", "file:x",
	} {
		f.Add(handle, "6000c29f1a2b3c4d5e6f708192a3b4c5")
		f.Add(handle, "3")
	}
	blank := &Machine{Disks: []*Disk{{Block: Block{Name: "sda"}}, {Block: Block{Name: "sdb"}, Model: awsModel}, {Model: gceNVMeModel}}}
	f.Fuzz(func(t *testing.T, handle, value string) {
		drivers := []string{"csi.example.com"}
		for _, p := range providers {
			drivers = append(drivers, p.drivers[0])
		}
		for _, driver := range drivers {
			a, err := blank.Find(Volume{driver, handle, map[string]string{"LUN": value, "diskUUID": value, "serial": value, "devicePath": value}})
			if a.Verdict != Unknown || a.Device != "" || err != nil && !errors.Is(err, ErrBadValue) {
				t.Errorf("%s: disks that say nothing gave %+v, %v", driver, a, err)
			}
		}
		for _, prefix := range []string{"", byID + "virtio-", byID + "google-", wwnLinkPrefix} {
			if q := queryOfLink(prefix + handle); q != nil && blank.poll(q).matches != nil {
				t.Errorf("the link %q matches a disk that says nothing", prefix+handle)
			}
		}
	})
}

func FuzzLUN(f *testing.F) {
	for _, text := range []string{"", "0", "07", "63", "64", "/dev/sdc", "/dev/disk/azure/scsi1/lun10", "/dev/disk/azure/data/by-lun/3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lun, err := parseLUN(text)
		if err != nil {
			if !errors.Is(err, ErrBadValue) {
				t.Error(err)
			}
			return
		}
		digits := text[len(strings.TrimRight(text, "0123456789")):]
		if want, err := strconv.Atoi(digits); err != nil || lun != want || lun >= azureLUNs {
			t.Errorf("%q gave LUN %d", text, lun)
		}
	})
}

func FuzzVPD(f *testing.F) {
	f.Add([]byte("\x00\x83\x00\x08\x02\x00\x00\x04data"))
	f.Add([]byte("\x00\x83\x00\x0c\x01\x03\x00\x08\x50\x01\x02\x03\x04\x05\x06\x07"))
	f.Add([]byte("\x00\x80\x00\x04data"))
	f.Fuzz(func(t *testing.T, page []byte) {
		facts := parseDesignators(page)
		if serial := parseUnitSerial(page); serial != "" {
			facts = append(facts, Fact{Kind: factSerial, Value: serial})
		}
		for _, fact := range facts {
			quoted := bytes.Contains(page, []byte(fact.Value)) || strings.Contains(hex.EncodeToString(page), fact.Value)
			respelled := fact.Kind == factWWN && parseWWN(fact.Value) == fact.Value || strings.ContainsRune(fact.Value, utf8.RuneError)
			if fact.Value == "" || !utf8.ValidString(fact.Value) || !quoted && !respelled {
				t.Errorf("%q gave %+v", page, fact)
			}
		}
		if size := len(vpdBody(page, pageDeviceID)) + len(vpdBody(page, pageUnitSerial)); size > 0 {
			if cut := page[:vpdHeader+size-1]; parseDesignators(cut) != nil || parseUnitSerial(cut) != "" {
				t.Errorf("%q is cut short, yet names a disk", cut)
			}
		}
	})
}

func TestDesignatorsOfAPortAreNotTheDisks(t *testing.T) {
	if got := parseDesignators([]byte("\x00\x83\x00\x0c\x01\x13\x00\x08\x50\x01\x02\x03\x04\x05\x06\x07")); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestGCENamespace(t *testing.T) {
	for vendor, want := range map[string]string{
		`{"device_name":"data","disk_type":"PERSISTENT"}`: "data", `{"device_name":"da`: "", "": "",
	} {
		data := make([]byte, 4096)
		copy(data[384:], vendor)
		if got := parseGCENamespace(data); got != want {
			t.Errorf("%q gave %q, want %q", vendor, got, want)
		}
	}
}
