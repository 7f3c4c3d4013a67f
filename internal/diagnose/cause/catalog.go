// Package cause lists what unmoor knows. Each reason why a volume gets stuck has a YAML file in the package of its
// family, with its texts and plain signatures. If it needs logic, the Go file of the same name has its checks and plan.
package cause

import (
	"embed"
	"io/fs"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/internal/diagnose/cause/attaching"
	"github.com/unmoor/unmoor/internal/diagnose/cause/draining"
	"github.com/unmoor/unmoor/internal/diagnose/cause/filesystems"
	"github.com/unmoor/unmoor/internal/diagnose/cause/lostnode"
	"github.com/unmoor/unmoor/internal/diagnose/cause/mounting"
	"github.com/unmoor/unmoor/internal/diagnose/cause/provisioning"
	"github.com/unmoor/unmoor/internal/diagnose/cause/rollouts"
	"github.com/unmoor/unmoor/internal/diagnose/cause/unmounting"
	"github.com/unmoor/unmoor/internal/diagnose/check"
	"github.com/unmoor/unmoor/internal/model/rule"
	"github.com/unmoor/unmoor/internal/provider/driver"
)

//go:embed */*.yaml
var files embed.FS

// Catalog returns unmoor's own causes, for a command to pass on. Like [regexp.MustCompile] it panics
// for a mistake in the source, which any test shows.
func Catalog() *check.Catalog { return catalog() }

var catalog = sync.OnceValue(func() *check.Catalog {
	catalog, err := CatalogWith(nil)
	if err != nil {
		panic(err)
	}
	return catalog
})

// CatalogWith returns unmoor's own causes with a site's rules, or each mistake in those with its file and line.
func CatalogWith(site []*rule.File) (*check.Catalog, error) {
	sources, err := builtIn()
	if err != nil {
		return nil, err
	}
	for _, file := range site {
		sources = append(sources, source{File: file, rank: check.Site, compile: true})
	}
	causes, err := assemble(logic(), sources)
	if err != nil {
		return nil, err
	}
	return check.NewCatalog(causes)
}

func logic() []*check.Cause {
	return slices.Concat(
		provisioning.Causes, attaching.Causes, mounting.Causes, filesystems.Causes,
		unmounting.Causes, lostnode.Causes, rollouts.Causes, draining.Causes,
	)
}

func builtIn() (sources []source, err error) {
	paths, err := fs.Glob(files, "*/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		data, err := files.ReadFile(path)
		if err != nil {
			return nil, err
		}
		documents, err := rule.Parse(path, data)
		if err != nil {
			return nil, err
		}
		for _, file := range documents {
			sources = append(sources, source{File: file})
		}
	}
	for _, p := range driver.All() {
		sources = append(sources, source{File: &p.Rules, rank: check.Driver, driver: p.Name})
	}
	return sources, nil
}
