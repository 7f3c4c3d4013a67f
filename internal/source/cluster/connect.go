// Package cluster reads a live cluster. It changes nothing.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

const (
	// firstAnswer is short, so that a wrong address fails while the user is still watching.
	firstAnswer = 6 * time.Second
	// laterAnswer allows for a page of a large list from a busy server.
	laterAnswer = time.Minute
)

// Cluster is a connection to an API server.
type Cluster struct {
	Client kubernetes.Interface
	// Name has the server's address. The caller may add the context.
	Name snapshot.ClusterName
	// serverTime is the Date of the latest answer, in Unix seconds. Object
	// times come from the cluster's clock, and this machine's may differ.
	serverTime atomic.Int64
	bytesRead  atomic.Int64
}

// Connect prepares a connection. The first request makes it.
func Connect(config *rest.Config) (*Cluster, error) {
	c := &Cluster{Name: snapshot.ClusterName{Server: publicAddress(config)}}
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = 100, 200
	config.WarningHandler = rest.NoWarnings{}
	// Credential plugins wrap this in turn, so the time that a person takes to log in does not count.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &transport{next, c} })
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	c.Client = client
	return c, nil
}

// publicAddress leaves out the parts of the server's URL that may hold a credential.
func publicAddress(config *rest.Config) string {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return "" // no client can be made either
	}
	return (&url.URL{Scheme: server.Scheme, Host: server.Host, Path: safetext.RedactIdentifier(server.Path)}).String()
}

var errNoAnswer = errors.New("no answer")

// transport gives each request a deadline, and reads the server's clock.
type transport struct {
	next    http.RoundTripper
	cluster *Cluster
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	answerWithin := laterAnswer
	if t.cluster.serverTime.Load() == 0 {
		answerWithin = firstAnswer
	}
	silent := fmt.Errorf("%w within %s", errNoAnswer, answerWithin)
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(answerWithin, func() { cancel(silent) })
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		if !timer.Stop() {
			err = silent
		}
		cancel(nil)
		return nil, err
	}
	timer.Reset(laterAnswer)
	response.Body = &body{response.Body, &t.cluster.bytesRead, func() { timer.Stop(); cancel(nil) }}
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		date = time.Now()
	}
	t.cluster.serverTime.Store(date.Unix())
	return response, nil
}

// body counts what is read, and releases its request's deadline when it is closed.
type body struct {
	io.ReadCloser
	count   *atomic.Int64
	release func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.count.Add(int64(n))
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// Now returns the API server's time as of its latest answer.
func (c *Cluster) Now() time.Time { return time.Unix(c.serverTime.Load(), 0) }

// Origin names the cluster, and the time of its latest answer.
func (c *Cluster) Origin() snapshot.Origin {
	return snapshot.Origin{Cluster: c.Name, Time: c.Now().UTC()}
}

// BytesRead returns the size of all answers so far.
func (c *Cluster) BytesRead() int64 { return c.bytesRead.Load() }

// explain words an error from reading what.
func (c *Cluster) explain(what string, err error) error {
	if unreachable, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the API server at %s: %w", c.Name.Server, unreachable.Err)
	}
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the API server at %s did not accept the kubeconfig's credentials (Unauthorized): log in again", c.Name.Server)
	}
	return fmt.Errorf("cannot read %s: %w", what, err)
}
