package repair_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/test/fakeapi"
)

func TestProbePodsRunSideBySideIfThereIsRoom(t *testing.T) {
	const probes = "pods/shop/unmoor-"
	for _, room := range []int{1, 2} {
		run(t, fmt.Sprint("room for ", room), func(t *testing.T) {
			s, most := scenarios["rollout"], 0
			c := s.cluster(t)
			controllers, began := c.Controllers, time.Now()
			c.Controllers = func() {
				if most = max(most, len(c.Keys(probes))); time.Since(began) > time.Second {
					controllers()
				}
			}
			c.Before = func(r fakeapi.Request) error {
				if r.Method == http.MethodPost && r.Resource == "pods" && len(c.Keys(probes)) >= room {
					return errors.New("exceeded quota")
				}
				return nil
			}
			expect(t, s.start(t, c, nil).fix(t.Context()), repair.Done, "")
			if s.expectRepaired(t, c); most != room {
				t.Errorf("at most %d probe pods ran at once", most)
			}
		})
	}
}
