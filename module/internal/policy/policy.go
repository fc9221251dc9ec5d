// Package policy has the program conftest judge a plan's JSON by folders of Rego.
package policy

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
)

// Finding is what one rule says of a plan.
type Finding struct {
	Denies  bool
	Message string
}

type verdict struct {
	Namespace          string
	Successes          int
	Warnings, Failures []struct{ Msg string }
	Exceptions         []json.RawMessage
}

// Judge runs the policies in one folder, in all their namespaces, on the file that holds a plan's JSON.
// Whatever keeps a rule from running is an error, and never a pass.
func Judge(ctx context.Context, env process.Env, folder, planJSON string) ([]Finding, error) {
	path, err := process.Find("conftest", env)
	if err != nil {
		return nil, fmt.Errorf("policies need the program conftest: %w", err)
	}
	conftest := process.Program{Path: path, Dir: folder, Env: env}
	found, err := survey(folder)
	if err != nil {
		return nil, fmt.Errorf("the policies in %s: %w", folder, err)
	}
	guard := filepath.Join(filepath.Dir(planJSON), "guard.rego")
	if err := os.WriteFile(guard, []byte(found.guard()), 0o600); err != nil {
		return nil, err
	}
	// Without these, conftest counts a success for a rule whose function fails, or whose data it has not loaded.
	flags := []string{"--policy", guard, "--show-builtin-errors"}
	for _, file := range found.dataFiles() {
		flags = append(flags, "--data", file)
	}
	verdicts, err := run(ctx, conftest, folder, planJSON, flags...)
	// Rego before 1.0 wrote rules as `deny[msg] {`. If that does not parse either, the first error says more.
	if err != nil && strings.Contains(err.Error(), "rego_parse_error") {
		if older, olderErr := run(
			ctx,
			conftest,
			folder,
			planJSON,
			append(flags, "--rego-version", "v0")...); olderErr == nil {
			verdicts = older
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the policies in %s: %w", folder, err)
	}
	var findings []Finding
	ran := 0
	for _, v := range verdicts {
		if v.Namespace != guardPackage {
			ran += v.Successes + len(v.Exceptions)
		}
		for _, failure := range v.Failures {
			findings = append(findings, Finding{true, failure.Msg})
		}
		for _, warning := range v.Warnings {
			findings = append(findings, Finding{false, warning.Msg})
		}
	}
	if ran+len(findings) == 0 {
		return nil, fmt.Errorf("no rule ran in %s; conftest runs the rules named deny, violation and warn", folder)
	}
	return findings, nil
}

func run(
	ctx context.Context,
	conftest process.Program,
	folder, planJSON string,
	flags ...string,
) (verdicts []verdict, err error) {
	args := []string{
		"test",
		"--policy",
		folder,
		"--all-namespaces", "--parser", "json", "--output", "json", "--no-color",
	}
	finished, err := conftest.Run(ctx, nil, append(append(args, flags...), planJSON)...)
	// A denial and a broken policy have the same exit code, and only the first has JSON.
	if json.Unmarshal([]byte(finished.Stdout), &verdicts) == nil {
		return verdicts, nil
	}
	if err == nil {
		err = fmt.Errorf("conftest printed no JSON: %.200s", finished.Stdout)
	}
	return nil, err
}
