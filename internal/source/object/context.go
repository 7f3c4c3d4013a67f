package object

import (
	"regexp"

	"github.com/go-json-experiment/json"

	"github.com/unmoor/unmoor/internal/provider/driver"
)

// deviceKey matches whole keys, so that a "serialPassword" or "wwnSecret" is not one.
var deviceKey = regexp.MustCompile(`(?i)^(?:lun|devicePath|diskUUID|volumeID|type|partition|` +
	`(?:(?:disk|device|volume|lun|scsi)[-_]?)?(?:serial(?:[-_]?(?:number|no|id))?|wwn|wwid))$`)

// publishContext has only the keys that identify a device. Drivers also put
// CHAP passwords and the like there, which must reach no snapshot or bundle.
type publishContext map[string]string

func (c *publishContext) UnmarshalJSON(raw []byte) (err error) {
	*c, err = decodeOnly(raw, deviceKey.MatchString)
	return err
}

// volumeAttributes has only the keys that checks and profiles read, for the same reason.
type volumeAttributes map[string]string

func (a *volumeAttributes) UnmarshalJSON(raw []byte) (err error) {
	*a, err = decodeOnly(raw, func(key string) bool {
		return key == "partition" || key == "force-attach" || driver.TellsVariant(key)
	})
	return err
}

func decodeOnly(raw []byte, keep func(key string) bool) (kept map[string]string, err error) {
	var all map[string]looseString
	if err := json.Unmarshal(raw, &all, lenient); err != nil {
		return nil, err
	}
	for key, value := range all {
		if !keep(key) {
			continue
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[key] = string(value)
	}
	return kept, nil
}
