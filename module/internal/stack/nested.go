package stack

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// A provisioner inherits the variables that give the stack its data folder and its workspace. If it runs Terraform in
// another folder, that would take them for its own. So it finds this script first on PATH.
const nestedScript = `#!/bin/sh
case "$1" in
-chdir=*) folder=${1#-chdir=} ;;
*) folder=. ;;
esac
[ "$folder" -ef %s ] || unset TF_DATA_DIR TF_WORKSPACE
exec %s "$@"
`

// guardNestedRuns follows newCLI, which has found the program without the scripts.
func (p *project) guardNestedRuns() error {
	dir := p.config.Furnishing.NestedDir
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"terraform", "tofu"} {
		program, err := terraform.Find(name, p.config.Env)
		if err != nil {
			_ = os.Remove(filepath.Join(dir, name)) // an earlier run may have found it
			continue
		}
		script := fmt.Appendf(nil, nestedScript, process.Quote(p.config.Dir), process.Quote(program))
		if err := renameio.WriteFile(filepath.Join(dir, name), script, 0o700); err != nil {
			return err
		}
	}
	p.cli = p.cli.With("PATH=" + dir + string(os.PathListSeparator) + p.config.Env["PATH"])
	return nil
}
