package report

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/unmoor/unmoor/internal/source/manifest"
	"github.com/unmoor/unmoor/internal/text/safetext"
)

// These undo the runner's own unescaping. No line of input can then start a command of its own.
var (
	annotationMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// writeAnnotations writes the workflow commands of GitHub Actions.
func (l Lint) writeAnnotations(w io.Writer) error {
	out, dir := bufio.NewWriter(w), workingDir()
	for _, f := range l.Findings {
		place := ""
		if at := f.Location; at != nil && at.File != manifest.StdinName {
			place = fmt.Sprintf("file=%s,line=%d,col=%d,",
				annotationProperty.Replace(safetext.Line(slashPath(dir, at.File))), at.Line, at.Column)
		}
		lines := append(account(f), "", f.Why)
		for _, advice := range f.Advice {
			lines = append(lines, strings.Split(strings.TrimSpace(advice.Text+"\n"+advice.Manifest), "\n")...)
		}
		fmt.Fprintf(out, "::%s %stitle=%s::%s\n", f.Severity, place, annotationProperty.Replace(f.Cause),
			annotationMessage.Replace(safeLines(lines)))
	}
	for _, what := range l.Unseen {
		fmt.Fprintf(out, "::notice title=not seen::%s\n", annotationMessage.Replace(safetext.Line(what)))
	}
	return out.Flush()
}

func safeLines(lines []string) string {
	for i, line := range lines {
		lines[i] = safetext.Line(line)
	}
	return strings.Join(lines, "\n")
}

// workingDir is empty if it cannot be learned, which leaves absolute paths as they are.
func workingDir() string {
	dir, _ := os.Getwd()
	return dir
}

// slashPath spells a file as a repository does: from dir, if it is beneath that.
func slashPath(dir, file string) string {
	if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return filepath.ToSlash(filepath.Clean(file))
}
