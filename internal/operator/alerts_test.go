package operator

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// A rule with a wrong name passes promtool, and never fires.
func TestAlertsNameRealMetrics(t *testing.T) {
	rules, err := os.ReadFile("../../deploy/alerts.yaml")
	names := regexp.MustCompile(`unmoor_\w+`).FindAllString(string(rules), -1)
	if len(names) == 0 {
		t.Fatalf("the rules name no metric: %v", err)
	}
	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		for _, collector := range []prometheus.Collector{recoveries, repairs, refusals, gauges{}} {
			collector.Describe(descriptions)
		}
	}()
	var defined strings.Builder
	for description := range descriptions {
		defined.WriteString(description.String())
	}
	for _, name := range names {
		if !strings.Contains(defined.String(), `"`+name+`"`) {
			t.Errorf("a rule names %s, which is no metric", name)
		}
	}
}
