package engine

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// Before anything is selected, each stack whose sources are at hand is read where it is. That gives its address and
// its links, which count whichever stacks the run takes.

// outline is a stack's configuration, as far as its local sources tell.
type outline struct {
	module *tfconfig.Module
	// affectsOthers says that it is worth a survey.
	affectsOthers bool
}

func outlineAll(ctx context.Context, c *common) error {
	bySource := map[string]outline{}
	for _, n := range c.nodes {
		if n.TemplateVariables != nil {
			continue
		}
		source := fmt.Sprint(n.tracked.Source, n.Generate)
		found, isKnown := bySource[source]
		if !isKnown || len(n.Sources) > 1 {
			found = readOutline(ctx, c, n.Definition)
			bySource[source] = found
		}
		if found.module == nil || isUnconfigured(n.Definition, variablesFile(n.Definition, found.module.Dir)) {
			continue
		}
		n.module = found.module
		n.tracked.Outline(found.module, c.Base.Env.With(n.Env...))
		n.isOutlined = len(n.Sources) == 1 && n.Sources[0].Dir != "" && n.StandsIn == ""
		if !n.isOutlined {
			continue
		}
		c.outlines = append(c.outlines, func() *inputs.Set { return surveyModule(n, found.module) })
		if found.affectsOthers {
			n.links.set = surveyOutline(n)
		}
	}
	return context.Cause(ctx)
}

// readOutline gives the module that has the backend block. The run that selects the stack reports a failure.
func readOutline(ctx context.Context, c *common, d *deployment.Definition) (found outline) {
	for _, source := range d.Sources {
		if source.HTTPBackend != nil {
			found.module = &tfconfig.Module{Backend: "http", BackendSettings: maps.Clone(source.HTTPBackend.Settings)}
			continue
		}
		if source.IsFetched() {
			return outline{}
		}
		config := c.Base
		config.Dir = tree.Resolved(source.Dir)
		config.Generate = d.Generate
		if len(tfconfig.OnlyForOpenTofu(config.Dir)) > 0 && config.Binary == "" {
			config.Releases = nil // OpenTofu will run it, and reads every file
		}
		module, err := config.LoadModule(ctx)
		if err != nil {
			return outline{}
		}
		if found.module == nil || module.Backend != "" {
			found = outline{module, module.MayAffectOthers(filepath.Join(module.Dir, workdir.DataDir))}
		}
	}
	return found
}

func surveyOutline(n *node) *inputs.Set { return surveyModule(n, n.module) }

// surveyModule uses only what the file says of the stack, so it may run during that stack's turn.
func surveyModule(n *node, module *tfconfig.Module) *inputs.Set {
	config := n.run.Base
	config.Dir = module.Dir
	config.Env = config.Env.With(n.Env...)
	config.Variables = declaredIn(module, n.Definition)
	config.VariableFiles = slices.Concat(n.Settings.VariableFiles, variablesFile(n.Definition, config.Dir))
	return new(surveyStack(n, config, module, config.Dir).set)
}
