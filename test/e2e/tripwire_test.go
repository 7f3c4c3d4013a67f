//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/test/lab"
)

// tripwire is a way to the API server that loses the answer to the first successful request, other than a dry
// run, which matches "METHOD PATH". It then calls tripped, and drops every request until that returns.
func tripwire(t testing.TB, cluster *lab.Cluster, request string, tripped func()) user {
	config := rest.CopyConfig(cluster.Config)
	config.NextProtos = []string{"http/1.1"} // a helper's stream is an upgrade
	transport, err := rest.TransportFor(config)
	must(t, err)
	upstream, err := url.Parse(config.Host)
	must(t, err)
	var sprung, down atomic.Bool
	pattern := regexp.MustCompile(request)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ModifyResponse = func(r *http.Response) error {
		done := r.StatusCode < http.StatusMultipleChoices && !r.Request.URL.Query().Has("dryRun")
		if !done || !pattern.MatchString(r.Request.Method+" "+r.Request.URL.Path) || sprung.Swap(true) {
			return nil
		}
		down.Store(true)
		go func() {
			defer down.Store(false)
			tripped()
		}()
		return errors.New("the answer is lost")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		`{apiVersion: v1, kind: Config, current-context: lab, contexts: [{name: lab, context: {cluster: lab}}], clusters: [{name: lab, cluster: {server: %q}}]}`,
		server.URL), 0o600))
	return user{t, kubeconfig}
}

// killedAfter starts a run that is killed as soon as the API server has carried out the request.
func killedAfter(t testing.TB, cluster *lab.Cluster, request string, args []string) *process {
	t.Helper()
	started := make(chan *process, 1)
	p := tripwire(t, cluster, request, func() { _ = (<-started).cmd.Process.Signal(syscall.SIGKILL) }).start(args...)
	started <- p
	return p
}
