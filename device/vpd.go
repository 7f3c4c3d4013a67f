package device

import (
	"encoding/binary"
	"encoding/hex"
)

// The vital product data of a SCSI device is laid out in SPC-4, section 7.8.
const (
	vpdHeader      = 4
	pageUnitSerial = 0x80
	pageDeviceID   = 0x83

	designatorVendor = 0
	designatorT10    = 1
	designatorEUI    = 2
	designatorNAA    = 3
	designatorString = 8

	codeSetBinary = 1
)

// vpdBody returns what follows a page's header. A page that was cut short has
// none, since part of one disk's name may be the whole of another's.
func vpdBody(page []byte, code byte) []byte {
	if len(page) < vpdHeader || page[1] != code {
		return nil
	}
	end := vpdHeader + int(binary.BigEndian.Uint16(page[2:]))
	if end > len(page) {
		return nil
	}
	return page[vpdHeader:end]
}

func parseUnitSerial(page []byte) string { return trim(string(vpdBody(page, pageUnitSerial))) }

// parseDesignators returns the names that page 0x83 gives to the disk itself, and not to its port or array.
func parseDesignators(page []byte) []Fact {
	var facts []Fact
	for rest := vpdBody(page, pageDeviceID); len(rest) >= vpdHeader; {
		end := vpdHeader + int(rest[3])
		if end > len(rest) {
			break
		}
		isBinary, association, kind, value := rest[0]&0xf == codeSetBinary, rest[1]>>4&3, rest[1]&0xf, rest[vpdHeader:end]
		rest = rest[end:]

		var f Fact
		switch {
		case association != 0:
		case isBinary && (kind == designatorEUI || kind == designatorNAA):
			f = Fact{Kind: factWWN, Value: parseWWN(hex.EncodeToString(value))}
		case kind == designatorString:
			f = Fact{Kind: factWWN, Value: parseWWN(trim(string(value)))}
		case !isBinary && (kind == designatorVendor || kind == designatorT10):
			f = Fact{Kind: factName, Value: trim(string(value))}
		}
		if f.Value != "" {
			facts = append(facts, f)
		}
	}
	return facts
}
