package tracking

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// spare is a folder in .git that mirrors state_dir, where that lies in the checkout. `git clean` removes the one, and
// leaves the other. Terraform rewrites a state in place, so a second name of the file stays up to date.
// The zero value keeps nothing.
type spare struct{ dir, stateDir string }

func spareOf(c checkout.Checkout, stateDir string) spare {
	resolved := tree.Resolved(stateDir)
	if c.GitDir() == "" || !tree.Contains(c.Top, resolved) {
		return spare{}
	}
	return spare{dir: filepath.Join(c.GitDir(), "tfgate", tree.Relative(c.Top, resolved)), stateDir: stateDir}
}

// pathOf is empty for a state that has no spare.
func (s spare) pathOf(address string) string {
	if s.dir == "" || !filepath.IsAbs(address) || !tree.Contains(s.stateDir, address) {
		return ""
	}
	return filepath.Join(s.dir, tree.Relative(s.stateDir, address))
}

// keep does what it can: without the link, the spare ledger still stops the next run.
func (s spare) keep(address string) {
	path := s.pathOf(address)
	if path == "" || !tree.IsFile(address) {
		return
	}
	s.drop(address)
	if os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.Link(tree.Resolved(address), path)
	}
}

func (s spare) drop(address string) {
	if path := s.pathOf(address); path != "" {
		_ = os.Remove(path)
	}
}

// commandToRestore puts back all that is missing, and overwrites nothing.
func (s spare) commandToRestore(address string) string {
	if path := s.pathOf(address); path == "" || !tree.IsFile(path) || tree.IsFile(address) {
		return ""
	}
	return fmt.Sprintf("mkdir -p %[2]s && cp -Rpn %[1]s %[2]s", process.Quote(s.dir+"/."), process.Quote(s.stateDir))
}
