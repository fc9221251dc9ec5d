package engine

import (
	"context"
	"maps"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tracking"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// folder is where a node runs: a project's own folder, or a stack's site.
type folder interface {
	// dir is where Terraform runs, and home the user's folder, which is the same unless that is a copy.
	dir() string
	home() string
	// position says which folder it is, in words that are the same in every checkout.
	position() string
	// label names a path that starts at dir, for people.
	label(path string) string
	// hasLockFileOfOurs reports whether path is a lock file that a run has made in a copy.
	hasLockFileOfOurs(path string) bool
	// survey finds what the configuration reads, with these variables.
	survey(ctx context.Context, config stack.Config) (surveyed, error)
	// hold takes a turn in the folder for work.
	hold(ctx context.Context, at tracking.Target, why purpose, work func(*visit) error) error
}

// purpose is what a turn in a folder is for.
type purpose int

const (
	toReachState purpose = iota
	toPlan
)

// surveyed is what a stack reads, with what that was worked out from.
type surveyed struct {
	node inputs.Node
	set  inputs.Set
}

// surveyOf takes each input that has no value yet for unknown.
func surveyOf(config stack.Config, node inputs.Node, unknown []string) surveyed {
	// Opening the stack says what is wrong with a variable.
	node.Values, _ = config.Values(node.Module)
	if node.Values == nil {
		node.Values = map[string]any{}
		for name := range maps.Keys(node.Module.Variables) {
			node.Values[name] = tfconfig.Unknown
		}
	}
	for _, name := range unknown {
		if _, isGiven := config.Variables[name]; !isGiven {
			node.Values[name] = tfconfig.Unknown
		}
	}
	return surveyed{node, inputs.Of(node)}
}

// withPlan adds the paths that only the plan shows.
func (s surveyed) withPlan(planned *stack.Planned) inputs.Set {
	s.node.Planned = planned.Texts()
	return inputs.Of(s.node)
}

// hasModulesInFolder is false for a project whose data folder is elsewhere.
func (s surveyed) hasModulesInFolder() bool {
	return len(s.set.Fetched) > 0 && s.node.DataDir == filepath.Join(s.set.Dir, workdir.DataDir)
}

// visit is one turn in a folder.
type visit struct {
	surveyed
	// config is the one to open the stack with.
	config stack.Config
	turn   *workdir.Turn
	// beforeApply comes before anything that can run a provisioner or a script.
	beforeApply func(context.Context) error
}

// rootOf gives the way from a stack's home to the widest folder that it is taken to read from.
func rootOf(home, base, usersHome string) string {
	if top := tree.Repository(home); top != "" && top != usersHome {
		return tree.Relative(home, top)
	}
	if tree.Contains(base, home) {
		return tree.Relative(home, base)
	}
	return "."
}
