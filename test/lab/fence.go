//go:build linux

package lab

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/unmoor/unmoor/internal/provider/fence"
)

// ServeFence starts a fence check that tells the truth about the nodes' power, and that pods can
// reach. It returns the check's URL, and the certificate of its CA.
func (c *Cluster) ServeFence() (url string, authority []byte, err error) {
	pair, err := c.authority.Server(controlIP)
	if err != nil {
		return "", nil, err
	}
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return "", nil, err
	}
	listener, err := c.control.Listen(controlIP + ":0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{
		Handler: http.HandlerFunc(c.answerFence), ReadHeaderTimeout: 10 * time.Second,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
	}
	context.AfterFunc(c.life, func() { server.Close() })
	c.background.Go(func() { _ = server.ServeTLS(listener, "", "") }) // it ends with the cluster
	return "https://" + listener.Addr().String(), c.authority.Cert, nil
}

func (c *Cluster) answerFence(w http.ResponseWriter, r *http.Request) {
	answer := fence.Answer{State: "on"}
	if err := json.NewDecoder(r.Body).Decode(&answer.Question); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if slices.ContainsFunc(c.everyNode(), func(n *Node) bool { return n.Name == answer.Node && !n.On() }) {
		answer.State = fence.StateOff
	}
	_ = json.NewEncoder(w).Encode(answer) // the asker has gone
}
