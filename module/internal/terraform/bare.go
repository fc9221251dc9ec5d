package terraform

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/process"
)

// Bare is the program in a folder of ours, which holds at most a backend block. Its commands need no variable and no
// flag of the user's, so they go through terraform-exec. The workspace is the one that the data folder has selected.
type Bare process.Program

// run gives what a command has printed. terraform-exec's own reading fails on a line that a wrapper prints first.
func (b Bare) run(ctx context.Context, name string, command func(*tfexec.Terraform) error) (string, error) {
	tool, err := tfexec.NewTerraform(b.Dir, b.Path)
	if err != nil {
		return "", err
	}
	var stdout, stderr strings.Builder
	tool.SetStdout(&stdout)
	tool.SetStderr(&stderr)
	if err := tool.SetEnv(tfexec.CleanEnv(b.Env.With("PWD=" + b.Dir))); err != nil {
		return "", err
	}
	err = command(tool)
	if err == nil {
		return stdout.String(), nil
	}
	cli := CLI{Program: process.Program(b)}
	run := process.Run{Command: b.Path + " " + name, Stderr: undecorated(stderr.String()), Code: 1}
	if run.Stderr == "" {
		run.Stderr = err.Error()
	}
	failure := &process.Error{Activity: cli.Activity(name), Stopped: context.Cause(ctx)}
	return stdout.String(), cli.verdict([]string{name}, run, failure)
}

// PullState reads the state.
func (b Bare) PullState(ctx context.Context) (State, error) {
	printed, err := b.run(ctx, "state", func(tool *tfexec.Terraform) error {
		_, err := tool.StatePull(ctx)
		return err
	})
	return ParseState([]byte(document(printed))), err
}

// A push that is under way gets this long beyond its wait for the lock, whatever interrupts the run.
const pushPatience = 2 * time.Minute

// PushState writes a state file under the backend's lock. Terraform refuses to overwrite another state, or a newer one.
func (b Bare) PushState(ctx context.Context, file string, lockTimeout time.Duration) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// terraform-exec closes the pipes at an interrupt, and the lock would then stay.
	ctx, cancel := process.WithTimeout(context.WithoutCancel(ctx), "push", lockTimeout+pushPatience)
	defer cancel()
	_, err := b.run(ctx, "state", func(tool *tfexec.Terraform) error {
		return tool.StatePush(ctx, file, tfexec.Lock(true), tfexec.LockTimeout(lockTimeout.String()))
	})
	return err
}

// Workspaces lists the backend's workspaces, and creates none.
func (b Bare) Workspaces(ctx context.Context) ([]string, error) {
	return parseWorkspaces(b.run(ctx, "workspace", func(tool *tfexec.Terraform) error {
		_, _, err := tool.WorkspaceList(ctx)
		return err
	}))
}

// ForceUnlock removes the lock that has this id, and fails if there is none.
func (b Bare) ForceUnlock(ctx context.Context, id string) error {
	_, err := b.run(ctx, "force-unlock", func(tool *tfexec.Terraform) error { return tool.ForceUnlock(ctx, id) })
	return err
}

// OutputsOfFile gives the outputs in a state file as JSON, apart from any project.
func OutputsOfFile(ctx context.Context, binary string, env process.Env, file string) (string, error) {
	empty, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(empty)
	bare := Bare{Path: binary, Dir: empty, Env: env.With("TF_DATA_DIR=" + empty)}
	printed, err := bare.run(ctx, "output", func(tool *tfexec.Terraform) error {
		//nolint:staticcheck // Only -state reads a file without a configuration and an init.
		_, err := tool.Output(ctx, tfexec.State(file))
		return err
	})
	if gjson.Valid(document(printed)) {
		return document(printed), nil
	}
	if err == nil {
		err = errors.New("it printed no JSON")
	}
	return "", fmt.Errorf("reading the outputs in %s: %w", file, err)
}
