package object

import (
	"regexp"

	"github.com/go-json-experiment/json"
)

// deviceKey matches whole keys, so that a "serialPassword" or "wwnSecret" is not one.
var deviceKey = regexp.MustCompile(`(?i)^(?:lun|devicePath|diskUUID|type|partition|` +
	`(?:(?:disk|device|volume|lun|scsi)[-_]?)?(?:serial(?:[-_]?(?:number|no|id))?|wwn|wwid))$`)

// publishContext has only the keys that identify a device. Drivers also put
// CHAP passwords and the like there, which must reach no snapshot or bundle.
type publishContext map[string]string

func (c *publishContext) UnmarshalJSON(raw []byte) error {
	var all map[string]looseString
	if err := json.Unmarshal(raw, &all, lenient); err != nil {
		return err
	}
	*c = nil
	for key, value := range all {
		if !deviceKey.MatchString(key) {
			continue
		}
		if *c == nil {
			*c = publishContext{}
		}
		(*c)[key] = string(value)
	}
	return nil
}
