package stack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tfconfig"
)

// Each of the two programs rewrites the other's lock file and state. So where the user has not chosen, the folder does.

// WithProgram names the program that the folder belongs to, if it belongs to one and none is named.
func (c Config) WithProgram(ctx context.Context) (Config, error) {
	if c.Binary != "" {
		return c, nil
	}
	c.IsProgramGuessed = true
	owner, evidence := c.ownerOfFolder()
	if owner == "" {
		return c, nil
	}
	if _, err := process.Find(owner, c.Env); err == nil {
		c.Binary = owner
		return c, nil
	}
	if c.Releases == nil {
		return c, nil
	}
	return c, c.RequireProgram(ctx, owner, evidence)
}

// RequireProgram refuses a program that nobody has chosen, if evidence speaks of the other. One may go by the other's name.
func (c Config) RequireProgram(ctx context.Context, owner, evidence string) error {
	if !c.IsProgramGuessed || owner == "" {
		return nil
	}
	release, err := c.Release(ctx)
	if err != nil || release.Program() == owner {
		return err
	}
	return fmt.Errorf(
		"it would run with %s, and %s shows that it is run with %s; install that and set binary_path: %[3]s, "+
			"or set binary_path: %[1]s to change over",
		release.Program(),
		evidence,
		owner,
	)
}

var lockFileHeader = regexp.MustCompile(`maintained automatically by "(terraform|tofu) init"`)

// ownerOfFolder goes by what was run there last, and then by what was written for one program.
func (c Config) ownerOfFolder() (program, evidence string) {
	if header := lockFileHeader.FindSubmatch(c.lockFile()); header != nil {
		return string(header[1]), "its lock file"
	}
	if last, _ := readMarker(c.DataDir); !last.Provisional && last.Release.Version != "" {
		return last.Release.Program(), "its data folder"
	}
	stored, _ := os.ReadFile(c.path(cmp.Or(c.StateFile, "terraform.tfstate"))) // likewise
	if bytes.Contains(stored, []byte(openTofuProvider)) {
		return terraform.OpenTofu, "its state"
	}
	if names := tfconfig.OnlyForOpenTofu(c.Dir); len(names) > 0 {
		return terraform.OpenTofu, names[0]
	}
	if pathExists(c.path(".opentofu-version")) && !pathExists(c.path(".terraform-version")) {
		return terraform.OpenTofu, ".opentofu-version"
	}
	return "", ""
}

// openTofuProvider is how a state names a provider from OpenTofu's registry.
const openTofuProvider = `provider[\"registry.opentofu.org/`

// checkProgram serves a state in a backend, which only the plan has read.
func (s *Stack) checkProgram(ctx context.Context, planned *Planned) error {
	if !planned.StateHolds(openTofuProvider) {
		return nil
	}
	return s.config.RequireProgram(ctx, terraform.OpenTofu, "its state")
}
