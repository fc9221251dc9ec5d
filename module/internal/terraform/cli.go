// Package terraform is the commands of Terraform and OpenTofu, with typed results. It alone reads their prose.
package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

// CLI is the program, as it runs in one project.
type CLI struct {
	process.Program
	// Progress hears what a plan or an apply is doing, and Warn each warning that Terraform prints.
	Progress, Warn func(string)
	// Variables goes to the commands that load the configuration and have no variables of their own.
	Variables EarlyVariables
}

// EarlyVariables carries the variables that a backend, a module's source or encryption may use.
type EarlyVariables struct {
	// Env works for every command and version, but an auto-loaded file beats it.
	Env []string
	// Flags go to init, and to each other command in which Release takes them.
	Flags   []string
	Release Release
}

func (v EarlyVariables) flagsFor(command string) []string {
	loadsModules := slices.Contains([]string{"show", "state", "validate", "providers"}, command)
	if v.Release.OpenTofu || loadsModules && v.Release.AtLeast("1.15.0") {
		return v.Flags
	}
	return nil
}

// Find resolves binary to an absolute path. With none given it takes terraform from PATH, else tofu.
func Find(binary string, env process.Env) (string, error) {
	if binary != "" {
		path, err := process.Find(binary, env)
		if err != nil {
			return "", fmt.Errorf("binary_path: %w", err)
		}
		return path, nil
	}
	for _, name := range []string{Terraform, OpenTofu} {
		if path, err := process.Find(name, env); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither terraform nor tofu is on PATH; install one, or set binary_path")
}

// With returns the CLI with further environment variables. An empty one is unset.
func (c CLI) With(entries ...string) CLI {
	c.Program = c.Program.With(entries...)
	return c
}

// In returns the CLI in a workspace. The selection in the project never changes.
func (c CLI) In(workspace string) CLI { return c.With("TF_WORKSPACE=" + workspace) }

// start runs a command, and leaves the verdict to its caller.
func (c CLI) start(ctx context.Context, onLine func(string), args ...string) (process.Run, error) {
	program := c.Program
	program.Stop = c.stop
	return program.Run(ctx, onLine, args...)
}

// command runs a command that has no variables of its own. Its output may hold secrets, so a failure leaves that out.
func (c CLI) command(ctx context.Context, words []string, args ...string) (process.Run, error) {
	args = slices.Concat(words, c.Variables.flagsFor(words[0]), args)
	run, err := c.With(c.Variables.Env...).start(ctx, nil, args...)
	return run, c.verdict(args, withoutStdout(run), err)
}

func withoutStdout(run process.Run) process.Run {
	run.Stdout = ""
	return run
}

// document cuts off what a wrapper prints before a command's JSON.
func document(stdout string) string {
	if strings.HasPrefix(stdout, "{") {
		return stdout
	}
	_, rest, found := strings.Cut(stdout, "\n{")
	if !found {
		return ""
	}
	return "{" + rest
}

// Init runs `init`.
func (c CLI) Init(ctx context.Context, flags ...string) error {
	args := slices.Concat([]string{"init", "-input=false", "-no-color"}, c.Variables.Flags, flags)
	run, err := c.With(c.Variables.Env...).start(ctx, nil, args...)
	c.passOnWarnings(readDiagnostics(run.Stdout + "\n" + run.Stderr))
	return c.verdict(args, run, err)
}

// Get fetches the modules that are missing, or whose source has changed.
func (c CLI) Get(ctx context.Context) error {
	args := append([]string{"get", "-no-color"}, c.Variables.Flags...)
	run, err := c.With(c.Variables.Env...).start(ctx, nil, args...)
	return c.verdict(args, run, err)
}

// Download is where a module has been put. Its version is empty unless it is from a registry.
type Download struct{ Dir, Version string }

// GetOne fetches the module of a configuration's one call. What is wrong only with that call does not count, such as
// an argument that it lacks. Terraform then writes no list of modules, so its words are all there is to go by.
func (c CLI) GetOne(ctx context.Context, call string) (Download, error) {
	args := []string{"get", "-no-color"}
	run, err := c.start(ctx, nil, args...)
	place := regexp.MustCompile(`(?m)^- ` + call + ` in (.+)$`).FindStringSubmatch(run.Stdout)
	if place == nil || ctx.Err() != nil {
		return Download{}, cmp.Or(c.verdict(args, run, err), errors.New("`get` has left no module"))
	}
	download := Download{Dir: place[1]}
	if version := regexp.MustCompile(`(?m)^Downloading \S+ (\d\S*) for ` + call + `\.\.\.`).
		FindStringSubmatch(run.Stdout); version != nil {
		download.Version = version[1]
	}
	return download, nil
}

// Validate fails for a configuration that is wrong whatever its variables and its state are.
func (c CLI) Validate(ctx context.Context) error {
	_, err := c.command(ctx, []string{"validate", "-no-color"})
	return err
}

// ShowJSON gives a plan or a state file as JSON, or with no file the backend's state.
func (c CLI) ShowJSON(ctx context.Context, file ...string) (string, error) {
	run, err := c.command(ctx, []string{"show", "-no-color", "-json"}, file...)
	return document(run.Stdout), err
}

// ShowPlan gives the text of a saved plan.
func (c CLI) ShowPlan(ctx context.Context, file string, flags ...string) (process.Run, error) {
	return c.command(ctx, append([]string{"show"}, flags...), file)
}

// Output gives the outputs as JSON.
func (c CLI) Output(ctx context.Context, flags ...string) (string, error) {
	run, err := c.command(ctx, []string{"output", "-json", "-no-color"}, flags...)
	if err == nil && document(run.Stdout) == "" {
		err = fmt.Errorf("`output -json` printed no JSON; is %s a wrapper that hides it?", c.Path)
	}
	return document(run.Stdout), err
}

// PullState reads the state, decrypted.
func (c CLI) PullState(ctx context.Context) (State, error) {
	run, err := c.command(ctx, []string{"state", "pull", "-no-color"})
	return ParseState([]byte(document(run.Stdout))), err
}

// PushState writes a state file to the backend. Terraform refuses to overwrite another state, or a newer one.
func (c CLI) PushState(ctx context.Context, file string, flags ...string) error {
	_, err := c.command(ctx, append([]string{"state", "push", "-no-color"}, flags...), file)
	return err
}

// Workspaces lists the backend's workspaces. Unlike `plan` and `output`, it creates none.
// Some backends leave out those that the caller may not list, and say nothing: see InDefaultWorkspace.
func (c CLI) Workspaces(ctx context.Context) ([]string, error) {
	run, err := c.command(ctx, []string{"workspace", "list", "-no-color"})
	return parseWorkspaces(run.Stdout, err)
}

func parseWorkspaces(printed string, err error) ([]string, error) {
	if Is(err, NoWorkspaces) {
		return []string{DefaultWorkspace}, nil
	}
	var names []string
	for line := range strings.Lines(printed) {
		if strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "  ") {
			names = append(names, strings.TrimSpace(line[2:]))
		}
	}
	return names, err
}

// DefaultWorkspace is the one that always exists.
const DefaultWorkspace = "default"

// NewWorkspace creates a workspace.
func (c CLI) NewWorkspace(ctx context.Context, name string) error {
	_, err := c.In(name).command(ctx, []string{"workspace", "new", "-no-color"}, name)
	return err
}

// DeleteWorkspace deletes a workspace, unless it still has resources.
func (c CLI) DeleteWorkspace(ctx context.Context, name string, flags ...string) error {
	// Terraform refuses to delete the workspace that it is in.
	_, err := c.In(DefaultWorkspace).command(ctx, append([]string{"workspace", "delete", "-no-color"}, flags...), name)
	return err
}

// LockProviders adds checksums to the lock file.
func (c CLI) LockProviders(ctx context.Context, flags ...string) error {
	_, err := c.command(ctx, []string{"providers", "lock", "-no-color"}, flags...)
	return err
}
