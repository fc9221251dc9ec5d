package workdir

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/tree"
)

// label keeps the "//" of an address, and that between a repository and its folder.
func (s Source) label(name string) string {
	cut := strings.LastIndex(s.Label, "//") + 2
	if cut < 2 {
		cut = 0
	}
	return s.Label[:cut] + filepath.Join(s.Label[cut:], name)
}

// Label gives a path that starts at the stack's folder as the user would write it in the deployment file.
func (s *Sources) Label(name string) string {
	switch {
	case filepath.IsAbs(name):
		return s.labelOfReal(name)
	case strings.HasPrefix(name, DataDir+"/"):
		return name
	case s.IsOneFolder():
		return s.home().label(name)
	}
	if origin := s.texts[name].origin; filepath.IsAbs(origin) {
		return s.labelOfReal(origin)
	}
	if origin := s.originOf(name); origin != "" && filepath.IsLocal(name) {
		return s.labelOfReal(origin)
	}
	return s.home().label(name)
}

func (s *Sources) labelOfReal(path string) string {
	for _, source := range s.dirs {
		if tree.Contains(source.Dir, path) {
			return source.label(tree.Relative(source.Dir, path))
		}
	}
	if tree.Contains(s.Base, path) {
		return tree.Relative(s.Base, path)
	}
	return path
}

// Terraform's diagnostics say "on main.tf line 3", and ours start with "DIR/main.tf:3:".
var diagnosticPlace = regexp.MustCompile(`(?m)^((?:│|\x1b\[[0-9;]*m| )*on )([^<\n].*?)( line \d+)`)

// Reword gives the places in a message, from a run in dir, their labels.
func (s *Sources) Reword(message, dir string) string {
	message = diagnosticPlace.ReplaceAllStringFunc(message, func(place string) string {
		parts := diagnosticPlace.FindStringSubmatch(place)
		return parts[1] + s.Label(strings.TrimPrefix(parts[2], dir+"/")) + parts[3]
	})
	inFolder := regexp.MustCompile(regexp.QuoteMeta(dir+"/") + `([^:\n]+):(\d)`)
	return inFolder.ReplaceAllStringFunc(message, func(place string) string {
		parts := inFolder.FindStringSubmatch(place)
		return s.Label(parts[1]) + ":" + parts[2]
	})
}
