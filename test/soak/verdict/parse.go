package verdict

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// A Writer is one run of one container.
type Writer struct {
	Node, Pod, Revision string
	// Run tells a restarted container from the one before it.
	Run string
}

// An Ack is a writer's word that a record was synced between two times.
type Ack struct {
	Writer
	Number       int
	Began, Ended time.Time
}

// Record returns the line that the volume must hold.
func (a Ack) Record() string {
	return fmt.Sprintln(a.Node, a.Pod, a.Revision, a.Run, a.Number)
}

// ParseAcks reads lines that each have a record and two times, in seconds since boot.
// It leaves a last line that is unfinished, and says how many bytes it took.
func ParseAcks(text string, boot time.Time) (acks []Ack, taken int, err error) {
	text = text[:strings.LastIndexByte(text, '\n')+1]
	for line := range strings.Lines(text) {
		var a Ack
		var began, ended float64
		if _, err := fmt.Sscanln(line, &a.Node, &a.Pod, &a.Revision, &a.Run, &a.Number, &began, &ended); err != nil {
			return nil, 0, fmt.Errorf("%q is no acknowledgement: %w", line, err)
		}
		a.Began, a.Ended = boot.Add(time.Duration(began*1e9)), boot.Add(time.Duration(ended*1e9))
		acks = append(acks, a)
	}
	return acks, len(text), nil
}

var forcedDetach = regexp.MustCompile(`(?m)^I(\d{4} [\d:.]+) .*maxWaitForUnmountDuration expired, force detaching.* node="([^"]+)" volumeName="[^"^]+\^([^"]+)"`)

// ParseForcedDetaches reads the log of a controller manager that was started after since, and has its time zone.
func ParseForcedDetaches(log string, since time.Time) (found []ForcedDetach, err error) {
	for _, match := range forcedDetach.FindAllStringSubmatch(log, -1) {
		at, err := time.ParseInLocation("2006 0102 15:04:05", fmt.Sprint(since.Year(), " ", match[1]), since.Location())
		if err != nil {
			return nil, err
		}
		if at.Before(since) { // the log gives no year
			at = at.AddDate(1, 0, 0)
		}
		found = append(found, ForcedDetach{Disk: match[3], Node: match[2], At: at})
	}
	return found, nil
}

// ParseRepairs reads a log of unmoor's, as the container runtime stores it.
func ParseRepairs(log string) (repairs []Repair) {
	for line := range strings.Lines(log) {
		var entry struct{ Msg, Cause, Result string }
		if _, object, _ := strings.Cut(line, "{"); json.Unmarshal([]byte("{"+object), &entry) == nil && entry.Msg == "repair ended" {
			repairs = append(repairs, Repair{entry.Cause, entry.Result})
		}
	}
	return repairs
}
