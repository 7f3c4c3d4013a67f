package snapshot

import (
	"cmp"
	"time"
)

// Origin says which cluster was looked at, and when. Documents embed it.
type Origin struct {
	Cluster ClusterName `json:"cluster,omitzero"`
	// Time is by the API server's clock, or for a look at this machine alone, by its own.
	Time time.Time `json:"time,omitzero"`
}

// ClusterName tells a person which cluster is meant. It holds no credential.
type ClusterName struct {
	// Context is the kubeconfig's, if one chose the server.
	Context string `json:"context,omitempty"`
	Server  string `json:"server,omitempty"`
}

func (c ClusterName) String() string { return cmp.Or(c.Context, c.Server) }

// Origin is the zero value for logs and dumps, whose clock is only a guess.
func (s *Snapshot) Origin() Origin {
	if !s.Live {
		return Origin{}
	}
	return Origin{Cluster: s.Cluster, Time: s.Now.UTC().Truncate(time.Second)}
}
