package engine

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// The narrower place wins. Terraform has an order of its own: a named file beats a variable, and that beats an
// auto-loaded file and TF_VAR_. Where the two orders disagree, the run is refused, since either winner would surprise.

// weighFiles also lets the auto-loaded files that outrank an imported stack's variables win.
func weighFiles(n *node, ownFiles []string) error {
	for _, file := range tfconfig.AutoFiles(n.config.Dir) {
		values := valuesIn(n, file)
		if n.VariablesRank != "" && file > n.VariablesRank && strings.Contains(file, ".auto.") {
			maps.DeleteFunc(n.config.Variables, func(name string, _ any) bool {
				_, isSet := values[name]
				return isSet
			})
		}
		for _, place := range differing(n, values) {
			if place.Level == deployment.InDefaults && n.VariablesRank == "" {
				return place.Errorf(
					"variable %q is set here for every stack, and would beat the stack's own value in %s; "+
						"remove one, or set it on the stack or its environment",
					place.Name,
					n.site.label(file),
				)
			}
		}
	}
	for _, file := range slices.Concat(n.Settings.VariableFiles, ownFiles) {
		level := n.FilesLevel
		if slices.Contains(ownFiles, file) {
			level = deployment.OnStackInEnvironment
		}
		for _, place := range differing(n, valuesIn(n, file)) {
			if place.Level >= level {
				return place.Errorf("variable %q has one value here, and another in %s, which would win; remove one",
					place.Name, fileLabel(n, file))
			}
		}
	}
	return nil
}

func fileLabel(n *node, file string) string {
	if filepath.IsAbs(file) {
		return tree.Relative(n.run.deployment.Base, file)
	}
	return n.site.label(file)
}

func valuesIn(n *node, file string) map[string]any {
	values, _ := tfconfig.ReadVariables(tree.From(n.config.Dir, file)) // opening the stack says what is wrong with it
	return values
}

// differing lists the places where the deployment gives a variable another value than a file does.
func differing(n *node, values map[string]any) (places []deployment.Placed) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		place, isGiven := n.VariablePlaces[name]
		if isGiven && n.isSelected && declares(n, name) &&
			!n.module.Variables[name].Equal(n.Variables[name], values[name]) {
			places = append(places, place)
		}
	}
	return places
}
