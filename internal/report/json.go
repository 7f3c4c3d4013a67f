package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
)

// Format is a value of -o.
type Format string

// The output formats.
const (
	Text Format = "text"
	JSON Format = "json"
	YAML Format = "yaml"
	HTML Format = "html"
	// Wide is a table with more columns, and Name has one TYPE/NAME on each line, as in kubectl.
	Wide Format = "wide"
	Name Format = "name"
	// Only lint has these.
	SARIF  Format = "sarif"
	GitHub Format = "github"
)

// documentVersion is the "version" of every JSON document. Fields are added
// under the same version, and never removed or given another meaning.
const documentVersion = 1

// writeData writes a document for a program.
func writeData[T any](w io.Writer, format Format, document T) error {
	switch format {
	case JSON:
		return writeJSON(w, document)
	case YAML:
		return writeYAML(w, document)
	default:
		return fmt.Errorf("this cannot be written as %s", format)
	}
}

// writeStreamed writes one of many documents: JSON on one line, or YAML after its separator.
func writeStreamed[T any](w io.Writer, format Format, document T) error {
	if format == JSON {
		return writeIndented(w, document, "")
	}
	if _, err := io.WriteString(w, "---\n"); err != nil {
		return err
	}
	return writeData(w, format, document)
}

func writeJSON[T any](w io.Writer, document T) error { return writeIndented(w, document, "  ") }

func writeIndented[T any](w io.Writer, document T, indent string) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return writeEscaped(w, encoded.String())
}

// writeEscaped spells as \uXXXX each character that could act on a terminal.
// Inside the quotes of JSON or YAML that is the same string, so names stay exact.
func writeEscaped(w io.Writer, text string) error {
	escaped := make([]byte, 0, len(text))
	for _, r := range text {
		if isControl(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = append(escaped, string(r)...)
		}
	}
	_, err := w.Write(escaped)
	return err
}

func isControl(r rune) bool {
	if r >= ' ' && r <= '~' || r == '\n' {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// orEmpty keeps a list from being written as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
