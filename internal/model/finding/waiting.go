package finding

// Party is who has to act next on a volume's way to a pod.
type Party string

// The parties, in the order of an attach.
const (
	OnCloud      Party = "cloud"
	OnDriver     Party = "driver"
	OnAttacher   Party = "attacher"
	OnController Party = "attach-detach-controller"
	OnKubelet    Party = "kubelet"
)

// Waiting is what a pod's volumes are waiting for at this moment.
type Waiting struct {
	On   Party  `json:"on"`
	Text string `json:"text"`
	// WithinSeconds is the longest that the party's back-off can still last. It is 0 if the party is not backing off.
	WithinSeconds int `json:"withinSeconds,omitempty"`
	// LastError is the answer to the last attach or detach. A finding has it among its evidence.
	LastError string `json:"-"`
}

func (w Waiting) String() string {
	if w.LastError == "" {
		return w.Text
	}
	return w.Text + ". The last error is: " + w.LastError
}
