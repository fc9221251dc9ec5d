package terraform

import (
	"cmp"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// ConfigFile is where the program looks for its own configuration. There may be no such file.
func (r Release) ConfigFile(env process.Env) string {
	if named := cmp.Or(env["TF_CLI_CONFIG_FILE"], env["TERRAFORM_CONFIG"]); named != "" {
		return named
	}
	common := filepath.Join(env["HOME"], ".terraformrc")
	own := filepath.Join(env["HOME"], ".tofurc")
	switch {
	case r.OpenTofu && tree.Exists(own):
		return own
	case r.OpenTofu && !tree.Exists(common) && env["XDG_CONFIG_HOME"] != "":
		return filepath.Join(env["XDG_CONFIG_HOME"], "opentofu", "tofurc")
	}
	return common
}
