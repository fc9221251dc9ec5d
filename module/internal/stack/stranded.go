package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// ErroredState is where Terraform writes a state that the backend would not take.
const ErroredState = "errored.tfstate"

// Unsaved is such a state.
type Unsaved struct {
	Path, Lineage string
	Serial        uint64
}

// unsaved follows rescue. It is nil if the backend has the newest state.
func (c *Connection) unsaved(ctx context.Context, planned *Planned) *Unsaved {
	stranded := readStranded(c.strandedPath())
	if stranded.Content == nil || c.checkStrandedAt(ctx, c.strandedPath(), planned.Stored) == nil {
		return nil
	}
	return &Unsaved{c.strandedPath(), stranded.Lineage, stranded.Serial}
}

// strandedPath is where this stack's is kept.
func (c *Connection) strandedPath() string {
	return filepath.Join(cmp.Or(c.config.Furnishing.StrandedDir, c.config.Dir), ErroredState)
}

func readStranded(path string) terraform.State {
	content, _ := os.ReadFile(path) // it is rarely there
	return terraform.ParseState(content)
}

// checkStranded objects while errored.tfstate knows of resources that the backend does not: the plan would create
// them again. One in the folder itself is from a run by hand, or from one that was killed.
func (c *Connection) checkStranded(ctx context.Context, planned *Planned) error {
	for _, path := range slices.Compact([]string{c.strandedPath(), c.config.path(ErroredState)}) {
		if err := c.checkStrandedAt(ctx, path, planned.Stored); err != nil {
			return err
		}
	}
	return nil
}

func (c *Connection) checkStrandedAt(ctx context.Context, path string, stored terraform.State) (err error) {
	if target := tree.LinkTarget(path); target != "" && !pathExists(path) {
		return fmt.Errorf("an earlier apply could not save its state, and its copy in %s is gone; "+
			"import what it created, and then delete %s", target, path)
	}
	stranded := readStranded(path)
	if stranded.Content == nil {
		return nil
	}
	if stored.Sealed {
		stored, err = c.State(ctx)
		if err != nil {
			return fmt.Errorf("%s is there, and the state cannot be read to compare them: %w", path, err)
		}
	}
	isFirst := stored.Empty() && !stranded.Empty() && stranded.Lineage != stored.Lineage
	isLater := stranded.Lineage == stored.Lineage && stranded.Serial > stored.Serial
	switch {
	case !isFirst && !isLater:
		return nil
	case path == c.strandedPath():
		return fmt.Errorf("an earlier apply could not save its state. %s", c.pushAdvice())
	}
	return fmt.Errorf("an earlier apply could not save its state, which is in %s. If it is this stack's, run "+
		"`%s state push %s`. Then move the file away", path, c.config.ByHand, ErroredState)
}

// erroredStamp changes when Terraform writes the file.
func (c *Connection) erroredStamp() tree.Stamp {
	info, err := os.Stat(c.config.path(ErroredState))
	if err != nil || info.IsDir() {
		return tree.Stamp{}
	}
	return tree.StampOf("", info)
}

// rescue follows a failed apply. It keeps the state that Terraform could not save, and says where the newest one is.
func (c *Connection) rescue(ctx context.Context, dump []byte, before tree.Stamp, failure error) error {
	path := c.strandedPath()
	written := c.config.path(ErroredState)
	if c.erroredStamp() != before && written != path {
		if err := errors.Join(tree.Remove(path), tree.Move(written, path)); err != nil {
			return fmt.Errorf("%w\nThe newest state is in %s, and could not be moved: %w", failure, written, err)
		}
	}
	if len(dump) > 0 && c.keepDump(dump) != nil {
		return fmt.Errorf(
			"%w\nThe newest state could be written nowhere. Save what follows as %s, and push it:\n%s",
			failure,
			path,
			dump,
		)
	}
	if readStranded(path).Content == nil {
		return failure
	}
	// It is not reserved like the state: runs in other workspaces share its name.
	_ = os.Chmod(path, 0o600)
	checkout.KeepOut(ctx, c.config.Env, path, "")
	return fmt.Errorf("%w\n%s", failure, c.pushAdvice())
}

// keepDump tries other disks, since the project's is full. A link needs no room, and keeps the guard and the advice as they are.
func (c *Connection) keepDump(dump []byte) (err error) {
	path := c.strandedPath()
	err = os.WriteFile(path, dump, 0o600)
	if err == nil {
		return nil
	}
	for _, dir := range []string{"/var/tmp", c.config.Env["HOME"], os.TempDir(), "/dev/shm"} {
		var file *os.File
		file, err = os.CreateTemp(dir, "errored-*.tfstate")
		if err != nil {
			continue
		}
		_ = file.Close()
		err = os.WriteFile(file.Name(), dump, 0o600)
		if err != nil {
			_ = os.Remove(file.Name())
			continue
		}
		c.Warnf(
			"the disk of %s is full, so the newest state is in %s; keep that file until it is pushed",
			c.config.Dir,
			file.Name(),
		)
		_ = os.Remove(path)
		_ = os.Symlink(file.Name(), path) // the warning names the file anyway
		return nil
	}
	return err
}

// pushAdvice gives a command that works when it is pasted, in a shell that has the task's credentials.
func (c *Connection) pushAdvice() string {
	path := c.strandedPath()
	plainPush := c.spell(c.inWorkspace(), "state push "+ErroredState)
	push := plainPush
	if b, err := c.recordedBackend(); err == nil && readStranded(path).Sealed {
		// OpenTofu pushes no encrypted file, so a data folder that has the file as its backend decrypts it.
		reader := &standIn{filepath.Join(c.config.DataDir, "errored"), localBackendAt(path, nil)}
		reader.backend.Hash = b.Hash
		if reader.create(c.config.DataDir) == nil {
			push = c.spell(reader.on(c.cli).In(terraform.DefaultWorkspace), "state pull") + " | " + c.spell(
				c.inWorkspace(),
				"state push -",
			)
		}
	}
	// A write to a full disk may have left half a state, which nothing can be pushed over.
	if local, _ := c.localState(); local != "" {
		if content, _ := os.ReadFile(local); terraform.ParseState(content).Sealed && !readStranded(path).Sealed {
			push = fmt.Sprintf("cp %s %s", ErroredState, process.Quote(local))
		}
	}
	advice := fmt.Sprintf(
		"The newest state is in %s. When the backend is back, run `cd %s && %s`, then delete the file.",
		path,
		process.Quote(filepath.Dir(path)),
		push,
	)
	if c.config.ByHand != "" && push == plainPush {
		advice += fmt.Sprintf("\nThis pushes it too, with the stack's own credentials: %s state push %s",
			c.config.ByHand, process.Quote(path))
	}
	return advice
}

// spell writes a command with what its environment adds to the inherited one, but for credentials.
func (c *Connection) spell(cli terraform.CLI, command string) string {
	var words []string
	inherited := process.Inherited()
	for _, name := range slices.Sorted(maps.Keys(cli.Env)) {
		value := cli.Env[name]
		isOurs := name == "TF_IN_AUTOMATION" || name == "TF_PLUGIN_CACHE_DIR"
		isSecret := secret.IsCredentialVariable(name) || c.Secrets.Redact(value) != value
		if (value != inherited[name] || name == "TF_WORKSPACE") && !isOurs && !isSecret {
			words = append(words, name+"="+process.Quote(value))
		}
	}
	return strings.Join(append(words, process.Quote(cli.Path), command), " ")
}
