package report_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/unmoor/unmoor/device"
	"github.com/unmoor/unmoor/internal/model/finding"
	"github.com/unmoor/unmoor/internal/repair"
	"github.com/unmoor/unmoor/internal/repair/step"
	"github.com/unmoor/unmoor/internal/report"
	"github.com/unmoor/unmoor/mount"
)

var documents = []struct {
	name, printedBy string
	of              reflect.Type
}{
	{"findings", "explain, doctor, scan and lint", reflect.TypeFor[report.Diagnosis]()},
	{"watch", "doctor --watch", reflect.TypeFor[report.FindingChange]()},
	{"volumes", "volumes", reflect.TypeFor[report.Volumes]()},
	{"fix", "fix", reflect.TypeFor[report.Repairs]()},
	{"preflight", "doctor --preflight", reflect.TypeFor[report.Preflight]()},
	{"teardown", "unmount and rm", reflect.TypeFor[report.TeardownDocument]()},
	{"device-volume", "device --handle", reflect.TypeFor[report.DeviceAnswer]()},
	{"device-detail", "device DEVICE", reflect.TypeFor[report.DeviceDetail]()},
	{"device-list", "device", reflect.TypeFor[report.DiskList]()},
	{"causes", "causes", reflect.TypeFor[report.Causes]()},
	{"version", "version", reflect.TypeFor[report.VersionDocument]()},
}

// closed are the types whose words are all that there will be. Those of any other are examples.
var closed = []reflect.Type{
	reflect.TypeFor[finding.Severity](), reflect.TypeFor[finding.Confidence](), reflect.TypeFor[finding.Outlook](),
	reflect.TypeFor[finding.Link](), reflect.TypeFor[finding.Risk](), reflect.TypeFor[repair.Result](),
	reflect.TypeFor[report.TeardownStatus](), reflect.TypeFor[device.Verdict](), reflect.TypeFor[device.InUse](),
	reflect.TypeFor[device.Relation](), reflect.TypeFor[report.ChangeType](),
}

// test/docs holds the real output of each command against these files.
func TestSchemasAreCurrent(t *testing.T) {
	reflector := jsonschema.Reflector{
		Anonymous: true, ExpandedStruct: true, AllowAdditionalProperties: true,
		Namer:  func(of reflect.Type) string { return of.String() },
		Mapper: func(of reflect.Type) *jsonschema.Schema { return vocabulary(t, of) },
		AdditionalFields: func(of reflect.Type) []reflect.StructField {
			if of != reflect.TypeFor[finding.Evidence]() {
				return nil
			}
			// Its MarshalJSON adds this.
			return []reflect.StructField{{Name: "When", Type: reflect.TypeFor[finding.When](), Tag: `json:"when,omitzero"`}}
		},
	}
	for _, document := range documents {
		schema := reflector.ReflectFromType(document.of)
		schema.Title = "What unmoor " + document.printedBy + " prints with -o json"
		schema.Comments = "Generated from internal/report by make docs. Do not edit. docs/output.md explains the fields."
		schema.Properties.Value("version").Const = 1
		want, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, '\n')
		path := "docs/schemas/" + document.name + ".json"
		if *update {
			if err := os.WriteFile("../../"+path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile("../../" + path); err != nil || strings.ReplaceAll(string(got), "\r", "") != string(want) {
			t.Errorf("%s is stale or missing: run make docs", path)
		}
	}
}

// vocabulary returns the schema of one of unmoor's string types, and nil for any other type.
func vocabulary(t *testing.T, of reflect.Type) *jsonschema.Schema {
	if of == reflect.TypeFor[finding.Action]() {
		var actions []any
		for _, s := range step.All {
			actions = append(actions, string(s.Spec().Action))
		}
		return &jsonschema.Schema{Type: "string", Examples: slices.Compact(actions)}
	}
	if of == reflect.TypeFor[mount.Device]() {
		return &jsonschema.Schema{Type: "string", Pattern: `^\d+:\d+$`}
	}
	directory, ours := strings.CutPrefix(of.PkgPath(), "github.com/unmoor/unmoor/")
	if !ours || of.Kind() != reflect.String {
		return nil
	}
	words := constants(t, "../../"+directory, of.Name())
	if slices.Contains(closed, of) {
		return &jsonschema.Schema{Type: "string", Enum: words}
	}
	return &jsonschema.Schema{Type: "string", Examples: words}
}

// constants reads a type's values from the source, since reflection does not show them.
func constants(t *testing.T, directory, typeName string) (words []any) {
	files, _ := filepath.Glob(directory + "/*.go") // the pattern is sound
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			declared, _ := spec.Type.(*ast.Ident)
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok && declared != nil && declared.Name == typeName {
				word, _ := strconv.Unquote(literal.Value) // the parser has checked it
				words = append(words, word)
			}
		}
	}
	return words
}
