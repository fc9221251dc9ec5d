// Package jinja has Ansible render a deployment's templates, for the command line.
package jinja

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/plugins"
)

// Needed reports whether a file's text has Jinja in it, or is in a vault.
func Needed(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") ||
		strings.HasPrefix(text, "$ANSIBLE_VAULT;")
}

// Ansible is ansible-playbook, with the values of its --extra-vars.
type Ansible struct {
	Env       process.Env
	ExtraVars []string
	// Known gains the secrets in what is rendered.
	Known *secret.FromAnsible
}

// File renders a deployment file, with what another tool would give it, if anything.
func (a Ansible) File(ctx context.Context, path string, toolContext any) (text string, err error) {
	path, err = filepath.Abs(path)
	if err == nil {
		err = a.ask(ctx, map[string]any{"src": path, "context": toolContext}, &text)
	}
	return text, err
}

// Templates renders the stacks' own, and gives the texts by stack and file.
func (a Ansible) Templates(ctx context.Context, wanted any) (rendered map[string]map[string]string, err error) {
	err = a.ask(ctx, map[string]any{"templates": wanted}, &rendered)
	return rendered, err
}

const (
	// The binary brings the collection's own code along, so both render alike, and no collection need be installed.
	pluginsDir = "collections/ansible_collections/tfgate_command/jinja/plugins"
	action     = "from ..plugin_utils.rendering import CommandLineAction as ActionModule\n"
	playbook   = "- {hosts: localhost, connection: local, gather_facts: false, tasks: [tfgate_command.jinja.render: {}]}\n"
)

func (a Ansible) ask(ctx context.Context, request map[string]any, into any) error {
	path, err := process.Find("ansible-playbook", a.Env)
	if err != nil {
		return errors.New("the deployment has Jinja, which Ansible renders, and ansible-playbook is not on PATH")
	}
	dir, err := os.MkdirTemp("", "tfgate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := writePlaybook(dir, request); err != nil {
		return err
	}
	args := []string{filepath.Join(dir, "render.yml")}
	for _, variables := range a.ExtraVars {
		args = append(args, "--extra-vars="+variables)
	}
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	run, failure := process.Program{
		Path: path,
		Dir:  here,
		Env:  a.Env.With("TFGATE_RENDER_DIR=" + dir),
	}.Run(
		ctx,
		nil,
		args...)
	var answer struct {
		Rendered json.RawMessage
		Error    string
		Secrets  secret.FromAnsible
	}
	content, _ := os.ReadFile(filepath.Join(dir, "answer.json")) // without one, Ansible has said why
	switch {
	case json.Unmarshal(content, &answer) != nil:
		return errors.Join(failure, fmt.Errorf("rendering with Ansible failed: %s", strings.TrimSpace(run.Stdout)))
	case answer.Error != "":
		return fmt.Errorf("%s\nVariables come from --extra-vars, as NAME=VALUE or @FILE", answer.Error)
	}
	a.Known.Values = append(a.Known.Values, answer.Secrets.Values...)
	a.Known.FileIsEncrypted = a.Known.FileIsEncrypted || answer.Secrets.FileIsEncrypted
	return json.Unmarshal(answer.Rendered, into)
}

func writePlaybook(dir string, request map[string]any) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return errors.Join(
		os.CopyFS(filepath.Join(dir, pluginsDir), plugins.Rendering),
		os.Mkdir(filepath.Join(dir, pluginsDir, "action"), 0o700),
		os.WriteFile(filepath.Join(dir, pluginsDir, "action", "render.py"), []byte(action), 0o600),
		os.WriteFile(filepath.Join(dir, "render.yml"), []byte(playbook), 0o600),
		os.WriteFile(filepath.Join(dir, "request.json"), encoded, 0o600),
	)
}
