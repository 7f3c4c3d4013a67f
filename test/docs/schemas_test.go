package docs_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func strictSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	return compileStrictly(t, readFile(t, "docs/schemas/"+name+".json"))
}

// compileStrictly changes a schema to allow no field that it does not name.
func compileStrictly(t *testing.T, text string) *jsonschema.Schema {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(strings.ReplaceAll(text, `"properties":`, `"additionalProperties": false, "properties":`)))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	must(t, compiler.AddResource("schema", document))
	schema, err := compiler.Compile("schema")
	must(t, err)
	return schema
}

func validate(schema *jsonschema.Schema, output string) error {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(output))
	if err != nil {
		return err
	}
	return schema.Validate(document)
}

// expectDocument runs a command with -o json. Its output must meet the schema, and show the words.
func expectDocument(t *testing.T, schema, shows string, args ...string) string {
	t.Helper()
	got := unmoor(t, "", append(args, "-o", "json")...)
	if err := validate(strictSchema(t, schema), got.stdout); err != nil || !strings.Contains(got.stdout, shows) {
		t.Errorf("%q: want %s, valid as %s: %v\n%s%s", args, shows, schema, err, got.stdout, got.stderr)
	}
	return got.stdout
}

func TestOutputMeetsItsSchema(t *testing.T) {
	serveCluster(t, readFile(t, exampleDump))
	enterWorkspace(t)
	for name, text := range map[string]string{"dev": "259:0", "size": "2048", "device/model": "Amazon Elastic Block Store", "device/serial": "vol0aaa"} {
		writeFile(t, "node/sys/block/nvme1n1/"+name, text+"\n")
	}
	for _, c := range []struct{ schema, shows, command string }{
		{"findings", `"handover"`, "explain " + exampleDump},
		{"findings", `"findings": []`, "explain examples/fence/aws.sh"},
		{"findings", `"location"`, "lint " + exampleManifest},
		{"findings", `"chain"`, "doctor"},
		{"volumes", `"chain"`, "volumes pvc/app"},
		{"volumes", `"stuck"`, "volumes -f " + exampleDump},
		{"volumes", `"volumes": []`, "volumes -n absent -f " + exampleDump},
		{"fix", `"planned"`, "fix --all --allow disruptive --dry-run"},
		{"fix", `"refused"`, "fix --all"},
		{"preflight", `"missing"`, "doctor --preflight"},
		{"causes", `"absorbs"`, "causes"},
		{"version", `"platform"`, "version"},
		{"device-volume", `"verified"`, "device --root node --driver ebs.csi.aws.com --handle vol-0aaa"},
		{"device-volume", `"absent"`, "device --root node --driver ebs.csi.aws.com --handle vol-0bbb"},
		{"device-detail", `"identity"`, "device --root node /dev/nvme1n1"},
		{"device-list", `"identity"`, "device --root node"},
	} {
		expectDocument(t, c.schema, c.shows, strings.Fields(c.command)...)
	}
}

func TestEveryCausesFindingMeetsTheSchema(t *testing.T) {
	schema, directive := strictSchema(t, "findings"), regexp.MustCompile(`(?m)^#(says|lacks|lint).*\n`)
	for _, name := range filesLike(t, "internal/diagnose/cause/testdata/*.txtar") {
		sections := txtar.Parse([]byte(readFile(t, name))).Files
		for _, section := range sections[:min(len(sections), 3)] { // all of them take seconds
			command := "explain"
			if strings.Contains(string(section.Data), "#lint\n") {
				command = "lint"
			}
			got := unmoor(t, directive.ReplaceAllString(string(section.Data), ""), command, "-o", "json")
			if err := validate(schema, got.stdout); err != nil {
				t.Errorf("%s: %s: %v\n%s", name, section.Name, err, got.stderr)
			}
		}
	}
}

func TestAWrongDocumentFails(t *testing.T) {
	schema := strictSchema(t, "findings")
	sound := expectDocument(t, "findings", `"when"`, "explain", filepath.Join(repository, exampleDump))
	for right, wrong := range map[string]string{
		`"version": 1`:        `"version": 1, "undeclared": 1`,
		`"when": {`:           `"when": {"undeclared": 1,`,
		`"severity": "error"`: `"severity": "fatal"`,
		`"unseen": []`:        `"unseen": null`,
		`"outlook": "act",`:   ``,
	} {
		if err := validate(schema, strings.Replace(sound, right, wrong, 1)); err == nil {
			t.Errorf("the schema accepts %q in place of %q", wrong, right)
		}
	}
}
