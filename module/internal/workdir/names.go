package workdir

import (
	"path/filepath"
	"regexp"
	"strings"
)

// name gives a real path as the user would write it in the deployment file.
func (f *Folder) name(real string) string {
	for _, source := range f.sources.dirs {
		if contains(source.Dir, real) {
			return source.label(strings.TrimPrefix(real, source.Dir))
		}
	}
	if home := f.sources.home(); home.Place != home.Dir && !contains(f.Dir, real) {
		if relative, err := filepath.Rel(home.Dir, real); err == nil {
			return home.label(relative)
		}
	}
	if contains(f.Dir, real) {
		return f.Name(strings.TrimPrefix(real, f.Dir+"/"))
	}
	if relative, err := filepath.Rel(f.sources.Base, real); err == nil {
		return relative
	}
	return real
}

// label keeps the "//" of an address, and that between a repository and its folder.
func (s Source) label(name string) string {
	cut := strings.LastIndex(s.Label, "//") + 2
	if cut < 2 {
		cut = 0
	}
	return s.Label[:cut] + filepath.Join(s.Label[cut:], name)
}

// Name gives the user's own path for one that is relative to the work folder.
func (f *Folder) Name(name string) string {
	placed, found := f.placed[filepath.Clean(name)]
	switch {
	case filepath.IsAbs(name):
		return f.name(name)
	case strings.HasPrefix(name, DataDir+"/"):
		return name
	case found && filepath.IsAbs(placed.origin) && f.snapshot == nil:
		return f.name(placed.origin)
	}
	return f.sources.home().label(name)
}

// Terraform's diagnostics say "on main.tf line 3", and ours start with "DIR/main.tf:3:".
var diagnosticPlace = regexp.MustCompile(`(?m)^((?:│|\x1b\[[0-9;]*m| )*on )([^<\n].*?)( line \d+)`)

// InSourceTerms rewrites the paths in a message to the user's own.
// A path that leads to a file of the work folder alone, such as errored.tfstate, stays. A stack with no folder has none to rewrite.
func (f *Folder) InSourceTerms(message string) string {
	if f == nil {
		return message
	}
	message = diagnosticPlace.ReplaceAllStringFunc(message, func(place string) string {
		parts := diagnosticPlace.FindStringSubmatch(place)
		return parts[1] + f.Name(strings.TrimPrefix(parts[2], f.Dir+"/")) + parts[3]
	})
	inFolder := regexp.MustCompile(regexp.QuoteMeta(f.Dir+"/") + `([^:\n]+):(\d)`)
	return inFolder.ReplaceAllStringFunc(message, func(place string) string {
		parts := inFolder.FindStringSubmatch(place)
		return f.Name(parts[1]) + ":" + parts[2]
	})
}
