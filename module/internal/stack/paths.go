package stack

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// DataPaths lists the paths outside the project that the data sources name, which a plan has read or written.
func (p *Planned) DataPaths() []string {
	if p.archive == nil {
		return nil
	}
	return tfconfig.PathsIn(stringsIn(gjson.GetBytes(p.archive.State, `resources.#(mode=="data")#.instances`)))
}

// NamedPaths lists the paths outside the project that the configuration, its variables or the plan name.
func (s *Stack) NamedPaths(planned *Planned) []string {
	variables := s.variables.values()
	texts := textsIn(variables)
	for _, change := range planned.Changes {
		texts = append(texts, stringsIn(gjson.ParseBytes(change.After))...)
	}
	return slices.Concat(s.module.NamedPaths(s.config.DataDir, variables), tfconfig.PathsIn(texts), planned.DataPaths())
}

func stringsIn(value gjson.Result) (texts []string) {
	if value.Type == gjson.String {
		return []string{value.Str}
	}
	if value.Type == gjson.JSON {
		for _, part := range value.ForEach {
			texts = append(texts, stringsIn(part)...)
		}
	}
	return texts
}

// Survey finds what the stack's plans depend on. module is its own, without the files that were generated for it.
func (s *Stack) Survey(module *tfconfig.Module) tfconfig.Survey {
	return module.Survey(s.config.DataDir, s.workspace.name, s.variables.values())
}
