package operator

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestUndone1Opens(t *testing.T) {
	sample, err := os.ReadFile("../../test/docs/testdata/marks-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	objects := strings.Split(string(sample), "\n---\n")
	var revision metav1.PartialObjectMetadata
	if err := yaml.Unmarshal([]byte(objects[len(objects)-1]), &revision); err != nil {
		t.Fatal(err)
	}
	if !wasUndone(&revision) {
		t.Error("the mark is not seen")
	}
	// A mark that was not understood would count here too.
	if revision.UID = "another"; wasUndone(&revision) {
		t.Error("a copy of the mark counts")
	}
}
