package render

import (
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/model/snapshot"
	"github.com/unmoor/unmoor/internal/source/manifest"
)

// inTemplate returns the line of a template that writes a field of an object, or else the nearest one above it.
// Helm keeps no record of that, so it goes by the keys and their indentation.
func inTemplate(at snapshot.Location, template string, kind snapshot.Kind, path manifest.Path) snapshot.Location {
	lines := strings.Split(template, "\n")
	keyOf := func(i int) (key string, column int) {
		key = strings.TrimLeft(lines[i], " -")
		return strings.TrimSpace(key), len(lines[i]) - len(key) + 1
	}
	// find looks among the lines that are further in than column, up to the first that is not.
	find := func(from, column int, matches func(key string, column int) bool) int {
		for i := from; i < len(lines) && !strings.HasPrefix(lines[i], "---"); i++ {
			key, own := keyOf(i)
			switch {
			case key == "" || strings.HasPrefix(key, "{{") || strings.HasPrefix(key, "#"):
			case own <= column:
				return -1
			case matches(key, own):
				return i
			}
		}
		return -1
	}
	line := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "kind: "+string(kind) })
	if line < 0 {
		line = slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "kind: ") })
	}
	if line < 0 {
		return at
	}
	_, at.Column = keyOf(line)
	at.Line = line + 1
	for column := 0; len(path) > 0; path = path[1:] {
		step, level := path[0], 0
		if step.Name != "" {
			// The name may come from the values. The search then goes on through all of the list's items.
			if item := find(line, column, func(key string, _ int) bool { return key == "name: "+step.Name }); item >= 0 {
				_, at.Column = keyOf(item)
				line, at.Line = item, item+1
			}
			continue
		}
		found := find(line, column, func(key string, own int) bool {
			if level == 0 {
				level = own
			}
			return own <= level && strings.HasPrefix(key, step.Key+":")
		})
		if found < 0 {
			break
		}
		_, column = keyOf(found)
		line, at.Line, at.Column = found+1, found+1, column
	}
	return at
}
