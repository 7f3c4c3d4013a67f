package kubelet

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// RecordName is the file beside a CSI volume's mount point that holds its [Record].
const RecordName = "vol_data.json"

// A Record is the kubelet's note on a CSI volume, without which it cannot unmount it.
// That of a staging mount has only Driver and Handle. The fields are in the kubelet's order.
type Record struct {
	Attachment string `json:"attachmentID,omitempty"`
	Driver     string `json:"driverName"`
	Node       string `json:"nodeName,omitempty"`
	Volume     string `json:"specVolID,omitempty"`
	Handle     string `json:"volumeHandle"`
	Mode       string `json:"volumeLifecycleMode,omitempty"`
}

// ParseRecord also says what is wrong with the text, if anything is.
func ParseRecord(text []byte) (found Record, damage string) {
	switch {
	case len(text) == 0:
		return found, "is empty"
	case json.Unmarshal(text, &found) != nil:
		return found, "is not valid JSON"
	case found.Driver == "" || found.Handle == "":
		return found, "does not name the driver and the volume"
	}
	return found, ""
}

// Hash is how the kubelet makes a name of a volume's handle.
func Hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// AttachmentName is the name of the VolumeAttachment that ties a CSI volume to a node.
func AttachmentName(handle, driver, node string) string { return "csi-" + Hash(handle+driver+node) }
