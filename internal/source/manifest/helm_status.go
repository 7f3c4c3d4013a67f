package manifest

import (
	"bytes"
	"regexp"
)

var helmStatus = regexp.MustCompile(`(?ms)^NAME: .*^STATUS: .*^MANIFEST:\r?$`)

// withoutHelmStatus blanks what helm install --dry-run prints around the manifests. Every byte keeps its place.
func withoutHelmStatus(text []byte) []byte {
	if !bytes.Contains(text, []byte("\nMANIFEST:")) {
		return text
	}
	at := helmStatus.FindIndex(text)
	if at == nil {
		return text
	}
	// Before the status come warnings and "Happy Helming!", unless someone has put other manifests there.
	prose := !kindKey.Match(text[:at[0]])
	text = bytes.Clone(text)
	for line := range bytes.Lines(text) {
		line = bytes.TrimRight(line, "\r\n")
		heading := string(line) == "HOOKS:" || string(line) == "MANIFEST:"
		prose = prose || string(line) == "NOTES:" || bytes.HasPrefix(line, []byte("NAME: "))
		if prose || heading {
			copy(line, bytes.Repeat([]byte(" "), len(line)))
		}
		prose = prose && !heading
	}
	return text
}
