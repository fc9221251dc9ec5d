package workdir

import (
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/tree"
)

// These are Runway's conventions. A name with a part that is not known, such as the region, is passed over.

// VariablesFile returns the variables file for an environment, if there is one.
func VariablesFile(dir, environment, region string) []string {
	return first(dir, stems("", [][]string{{environment, region}, {environment}}), ".tfvars")
}

// BackendFile returns the backend configuration file for an environment, if there is one.
func BackendFile(dir, environment, region string) []string {
	return first(
		dir,
		stems("backend", [][]string{{environment, region}, {environment}, {region}, {}}),
		".hcl",
		".tfvars",
	)
}

func stems(start string, choices [][]string) (names []string) {
	for _, parts := range choices {
		if slices.Contains(parts, "") {
			continue
		}
		name := start
		for _, part := range parts {
			if name != "" {
				name += "-"
			}
			name += part
		}
		names = append(names, name)
	}
	return names
}

func first(dir string, stems []string, extensions ...string) []string {
	for _, stem := range stems {
		for _, extension := range extensions {
			if tree.IsFile(filepath.Join(dir, stem+extension)) {
				return []string{stem + extension}
			}
		}
	}
	return nil
}
