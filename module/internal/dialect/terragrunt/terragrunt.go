// Package terragrunt converts a Terragrunt tree to a deployment file, once.
//
// Terragrunt itself evaluates the includes, locals and functions. But `terragrunt render` gives a dependency's output,
// a mock, and what get_env or run_cmd has found, as if each were a literal. So it renders a mirror of the tree, in
// which those expressions are markers (rewrite.go, by what taint.go finds). Each marker that reaches a unit becomes an
// input, a look-up, a gap or a refusal (values.go). A second mirror, at another depth and in a bare environment, shows
// any value that depends on this machine in another way.
package terragrunt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// conversion gathers every refusal and warning, so that a user sees the whole job.
type conversion struct {
	// dir has no link in it.
	dir     string
	env     process.Env
	files   map[string]*file
	markers markers
	units   []*unit
	// excluded holds the folders of the units that have an exclude block for apply.
	excluded []string
	refusals []string
	warnings []string
}

// Convert gives the text of a deployment file whose paths start at dir, and what its reader should know.
func Convert(ctx context.Context, dir string, env process.Env) (text string, warnings []string, err error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", nil, err
	}
	c := &conversion{dir: tree.Resolved(absolute), env: env}
	program, err := process.Find("terragrunt", env)
	if err != nil {
		return "", nil, errors.New("converting a folder takes terragrunt, 1.0 or later, on PATH")
	}
	if err := c.readFiles(ctx, topOf(c.dir, env["HOME"])); err != nil {
		return "", nil, err
	}
	units, err := c.renderUnits(ctx, program)
	if err != nil {
		return "", nil, err
	}
	c.units = slices.DeleteFunc(units, c.isLeftOut)
	for _, u := range c.units {
		c.translate(u)
	}
	if len(c.refusals) > 0 {
		slices.Sort(c.refusals)
		return "", nil, fmt.Errorf(
			"nothing was converted, since these cannot be carried over:\n%s",
			strings.Join(slices.Compact(c.refusals), "\n"),
		)
	}
	if len(c.units) == 0 {
		return "", nil, fmt.Errorf("%s has no unit of Terragrunt's", dir)
	}
	for _, place := range c.markers.accountCalls {
		c.warn(
			place,
			"the AWS account of this conversion's credentials is written out; convert each account's folder with its own",
		)
	}
	file := c.layOut()
	slices.Sort(c.warnings)
	c.warnings = slices.Compact(c.warnings)
	text, err = printed(file, c.warnings)
	return text, c.warnings, err
}

func (c *conversion) refuse(place, format string, args ...any) {
	c.refusals = append(c.refusals, place+": "+fmt.Sprintf(format, args...))
}

func (c *conversion) warn(place, format string, args ...any) {
	c.warnings = append(c.warnings, place+": "+fmt.Sprintf(format, args...))
}

func (c *conversion) relative(path string) string { return tree.Relative(c.dir, path) }
