package manifest_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/unmoor/unmoor/internal/source/manifest"
)

// listed returns each object's kind, name, place and template.
func listed(input string) (string, error) {
	file, err := manifest.NewFile("f", []byte(input))
	if err != nil {
		return "", err
	}
	var all []string
	err = file.Objects(func(o manifest.Object) error {
		name := ""
		if _, value := manifest.Find(o.Node, "metadata", "name"); value != nil {
			name = value.Value
		}
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %d:%d %s", o.Kind, name, o.At.Line, o.At.Column, o.At.Template)))
		return nil
	})
	return strings.Join(all, "; "), err
}

func inUTF16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	wide, _ := unicode.UTF16(order, mark).NewEncoder().String(text) // UTF-8 always has a UTF-16
	return wide
}

const (
	podA, podB   = "kind: Pod\nmetadata: {name: a}\n", "kind: Pod\nmetadata: {name: b}\n"
	jsonA, jsonB = `{"kind":"Pod","metadata":{"name":"a"}}`, `{"kind":"Pod","metadata":{"name":"b"}}`
	twoPods      = podA + "---\n" + podB
)

var readable = []struct{ name, input, want string }{
	{"a stream", twoPods, "Pod a 1:1; Pod b 4:1"},
	{"empty documents", "---\n---\n# nothing\n---\nnull\n---\n" + podA + "...\n---\n", "Pod a 7:1"},
	{"nothing", "", ""},
	{"a fence in a string", "kind: Pod\nmetadata: {name: \"a\n```\"}\n", "Pod a ``` 1:1"},
	{"other YAML", "on: push\n---\nwords\n---\n[1, {kind: x}]\n---\nkind: Kustomization\n", ""},
	{"a List", "kind: List\nitems:\n- kind: Pod\n  metadata: {name: a}\n- kind: List\n  items: [" + jsonB + "]\n", "Pod a 3:3; Pod b 6:11"},
	{"a typed List", "kind: PodList\nitems:\n- metadata: {name: a}\n", "Pod a 3:3"},
	{"a List with no kind", "items:\n- " + jsonA, "Pod a 2:3"},
	{"an empty List", "kind: List\nmetadata: {}\nitems: []\n", ""},
	{"a kind that ends in List", "kind: AllowList\nmetadata: {name: a}\n", "AllowList a 1:1"},
	{"JSON", jsonA, "Pod a 1:1"},
	{"a JSON array", "[" + jsonA + ",\n " + jsonB + "]", "Pod a 1:2; Pod b 2:2"},
	{"several JSON values", jsonA + jsonB + "\n [" + jsonA + "]\n", "Pod a 1:1; Pod b 1:39; Pod a 2:3"},
	{"JSON documents in a stream", jsonA + "\n---\n" + jsonB, "Pod a 1:1; Pod b 3:1"},
	{"JSON with tabs", "\t{\r\n\t\"kind\"\t:\t\"Pod\",\r\n\t\"metadata\"\n:{\"name\":\"a\"}}", "Pod a 1:2"},
	{"JSON's escapes", `{"kind":"Pod","metadata":{"name":"a\/\ud83d\ude00"}}`, "Pod a/😀 1:1"},
	{"a long JSON key", `{"` + strings.Repeat("k", 2000) + `":1,` + jsonA[1:], "Pod a 1:1"},
	{"columns count characters", `["é😀",` + jsonA + "]", "Pod a 1:7"},
	{"and do so in YAML", `[é😀,  ` + jsonA + "]", "Pod a 1:7"},
	{"line breaks in JSON", "[\"\u2028\",\r\r\n" + jsonA + "]", "Pod a 4:1"},
	{"and the same in YAML", "[\"\u2028\",\r\r\n" + jsonA + ",]", "Pod a 4:1"},
	{"a merge", "x: &m {name: a}\nkind: Pod\nmetadata: {<<: *m}\n", "Pod a 1:1"},
	{"a merge after an own key, which kubectl lets win", "x: &m {name: a}\nkind: Pod\nmetadata: {name: b, <<: *m}\n", "Pod a 1:1"},
	{"the first of two merges", "x: [&a {name: a}, &b {name: b}]\nkind: Pod\nmetadata: {<<: [*a, *b]}\n", "Pod a 1:1"},
	{"a quoted merge key", "x: &m {name: a}\nkind: Pod\nmetadata: {\"<<\": *m}\n", "Pod  1:1"},
	{"an item made of another", "kind: List\nitems:\n- &a " + jsonA + "\n- {<<: *a, metadata: {name: b}}\n", "Pod a 3:3; Pod b 4:3"},
	{"a repeated key", "kind: Pod\nmetadata: {name: a, name: b}\n", "Pod b 1:1"},
	{"CRLF", strings.ReplaceAll("# Source: c/a.yaml\n"+twoPods, "\n", "\r\n"), "Pod a 2:1 c/a.yaml; Pod b 5:1"},
	{"a byte order mark", "\ufeff" + twoPods, "Pod a 1:1; Pod b 4:1"},
	{"UTF-16LE", inUTF16(unicode.LittleEndian, unicode.UseBOM, twoPods), "Pod a 1:1; Pod b 4:1"},
	{"UTF-16BE", inUTF16(unicode.BigEndian, unicode.UseBOM, twoPods), "Pod a 1:1; Pod b 4:1"},
	{"templates", "---\n# Source: c/a.yaml\n" + podA + "---\n# Source: c/b.yaml\n\n" + podB + "---\n" + podA, "Pod a 3:1 c/a.yaml; Pod b 8:1 c/b.yaml; Pod a 11:1"},
	{"a quoted template", podA + "data:\n  rule: |\n    {{- if .Values.x }}\n    # Source: no\n  title: \"{{ .Release.Name }}\"\n", "Pod a 1:1"},
	{"another program's placeholder", "kind: Component\nmetadata:\n  name: ${{ name }}\n", "Component ${{ name }} 1:1"},
	{"aliases below the limit", podA + laughs(5), "Pod a 1:1"},
	{"deep nesting", podA + "x: " + strings.Repeat("[", 900) + strings.Repeat("]", 900), "Pod a 1:1"},
}

// laughs returns aliases that stand for more than ten to the power of levels nodes.
func laughs(levels int) string {
	text := []byte("l0: &l0 x\n")
	for i := range levels {
		text = fmt.Appendf(text, "l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d,", i), 10))
	}
	return string(text)
}

func TestObjects(t *testing.T) {
	for _, c := range readable {
		t.Run(c.name, func(t *testing.T) {
			if got, err := listed(c.input); got != c.want || err != nil {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

const pipeItIn = "this is a template that has not been rendered. Pipe it in: helm template"

var unreadable = []struct{ name, input, want string }{
	{"a bad indent", twoPods + "spec:\n  a: 1\n   b: 2\n", "f:8:5: not valid YAML"},
	{"a tab", podA + "spec:\n\ta: 1\n", "f:4:1: not valid YAML: this line is indented with a tab"},
	{"a paste from Markdown", "```yaml\n" + podA + "```\n", "f:1:1: not valid YAML: this is a Markdown fence"},
	{"joined files", podA + "---\n\ufeff" + podB, "f:4:1: this line begins with a byte order mark"},
	{"UTF-16 with no mark", inUTF16(unicode.LittleEndian, unicode.IgnoreBOM, podA), "control characters"},
	{"a stray fence", podA + "```\n", "f:3:1: not valid YAML: this is a Markdown fence"},
	{"a no-break space", "apiVersion:\u00a0v1\n" + podA, "the line before has a no-break space"},
	{"an open quote", podA + "a: \"b\nc: d\n", "that begins on line 3"},
	{"a comma too many", "{\n\"kind\": \"Pod\",,\n}", "f:2:15: not valid YAML"},
	{"JSON cut short", `{"kind": "List", "items": [` + jsonA + ",\n", "f:2:1: not valid YAML"},
	{"Latin-1", podA + "# caf\xe9 au lait\n", "this line is not UTF-8"},
	{"a binary", "\x7fELF\x02\x01", "not valid YAML: control characters"},
	{"half a character", inUTF16(unicode.LittleEndian, unicode.UseBOM, podA) + "x", "UTF-16, and is cut short"},
	{"half a surrogate pair", inUTF16(unicode.LittleEndian, unicode.UseBOM, podA+"# ") + "\x3d\xd8x\x00", "cut short or damaged"},
	{"no --- between objects", podA + podB, "f:3:1: this is the kind of a second object"},
	{"an unknown alias", podA + "a: *b\n", "f:3:4: not valid YAML"},
	{"an alias of itself", podA + "a: &a {<<: *a}\n", "f:3:12: alias *a is inside its own anchor"},
	{"an alias of another document", "a: &a 1\n---\nb: *a\n", "f:3:4: "},
	{"aliases over the limit", podA + laughs(30), "expand to more than 16 MiB"},
	{"aliases of a long string", longAliases(200), "f:4:681: its aliases expand to more than 16 MiB"},
	{"aliases over the limit only together", strings.Repeat(longAliases(100)+"---\n", 2), "expand to more than 16 MiB"},
	{"endless nesting", "x: " + strings.Repeat("[", 100_000), "depth"},
	{"endless nesting in JSON", strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000), "depth"},
	{"a template's condition", "{{- if .Values.on }}\n" + podA + "{{- end }}\n", "f:1:1: " + pipeItIn},
	{"a template's value", podA + "spec:\n  replicas: {{ .Values.replicas }}\n", "f:4:13: " + pipeItIn},
	{"a template's name", "kind: Pod\nmetadata:\n  name: web-{{ .Release.Name }}\n", "f:3:9: " + pipeItIn},
	{"a template's include", podA + "labels:\n  {{- include \"l\" . | nindent 2 }}\n", "f:4:3: " + pipeItIn},
	{"a loop of Jinja", podA + "a:\n  {% for b in c %}\n  - d\n", "f:4:3: " + pipeItIn},
	{"a template's variable", "{{ $name := .Release.Name }}\n" + podA, "f:1:1: " + pipeItIn},
	{"a broken chart that quotes a template", "# Source: a.yaml\n" + podA + "a: |\n  {{ range .Alerts }}\nb: [\n", "not valid YAML"},
}

func TestUnreadable(t *testing.T) {
	for _, c := range unreadable {
		t.Run(c.name, func(t *testing.T) {
			if got, err := listed(c.input); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %q and %v, want an error with %q", got, err, c.want)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range append(readable, unreadable...) {
		if len(c.input) < 1000 {
			f.Add([]byte(c.input))
		}
	}
	f.Add([]byte("kind: Deployment\nmetadata: {name: a}\nspec: {replicas: 2, strategy: {rollingUpdate: {maxSurge: 1}},\n" +
		"  template: {spec: {containers: [{volumeMounts: [{name: v}]}], volumes: [{name: v, gcePersistentDisk: {pdName: d}}]}}}\n"))
	f.Add([]byte("kind: PersistentVolume\nmetadata: {name: a}\nspec: {accessModes: [ReadWriteOnce], csi: {driver: d}}\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		file, err := manifest.NewFile("f", raw)
		if err == nil {
			if again, err := file.Encode(file.Text); err != nil || !bytes.Equal(again, raw) {
				t.Errorf("written back, the file is %q (%v)", again, err)
			}
			_, err = manifest.Read([]*manifest.File{file}, "")
		}
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func longAliases(count int) string {
	return podA + "a: &a " + strings.Repeat("x", 105_000) + "\nb: [" + strings.Repeat("*a, ", count) + "]\n"
}
