// Package ansible speaks Ansible's protocol for binary modules: an arguments file in, one JSON result out.
package ansible

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// The limits on one task's arguments.
const (
	LargestArguments = 64 << 20
	DeepestNesting   = 100
)

// envelope is what Ansible and our action plugin send beside the options.
type envelope struct {
	Module    string `json:"_ansible_module_name"`
	CheckMode bool   `json:"_ansible_check_mode"`
	NoLog     bool   `json:"_ansible_no_log"`
	TempDir   string `json:"_ansible_tmpdir"`
	KeepFiles bool   `json:"_ansible_keep_remote_files"`
	// Launched names the module where Ansible ran the launcher that all share.
	Launched string `json:"_tfgate_module"`
	// ProgressFile is the file that the action plugin follows.
	ProgressFile string `json:"_tfgate_progress_file"`
	// Rendered is the deployment file after Jinja.
	Rendered *string `json:"_tfgate_rendered"`
	// Templates holds the stacks' templates after Jinja, by stack and file.
	Templates map[string]map[string]string `json:"_tfgate_templates"`
	// Current is where the command was typed, if the task runs on the controller.
	Current string `json:"_tfgate_current"`
	// Approval is set when a pipeline runs the playbook.
	Approval json.RawMessage `json:"_tfgate_approval"`
	// Stub is set if the task takes a value from a variable that may hold one. It is that variable's name.
	Stub string `json:"_tfgate_stub"`
	// RoleVariables names those that start as a role's do, if one of our roles runs the task.
	RoleVariables []string `json:"_tfgate_role_variables"`
	// RunState is the variable tf_state then, if it is set.
	RunState string `json:"_tfgate_run_state"`
	// Known holds the secrets that Ansible knows of, among all that it sends.
	Known secret.FromAnsible `json:"_tfgate_secrets"`
	// Environment is the task's own. On a command line, a verbose log would show it.
	Environment map[string]string `json:"_tfgate_environment"`
	// Task is the task's own name, if it has one, and Host the host that it runs for.
	Task string `json:"_tfgate_task"`
	Host string `json:"_tfgate_host"`
}

// Call is one run of a module. Its methods are safe for concurrent use.
type Call struct {
	envelope
	Secrets *secret.Set

	options, given map[string]any
	mutex          sync.Mutex
	warnings       []string
	progress       *os.File
}

// Parse reads the content of an arguments file.
func Parse(data []byte) (*Call, error) {
	if len(data) > LargestArguments {
		return nil, fmt.Errorf("the task's arguments are over the limit of %d MiB", LargestArguments>>20)
	}
	if jsonvalue.LineTooDeep(data, DeepestNesting) > 0 {
		return nil, fmt.Errorf("the task's arguments nest deeper than the limit of %d levels", DeepestNesting)
	}
	call := &Call{Secrets: &secret.Set{}}
	err := jsonvalue.Decode(data, &call.options)
	if err == nil {
		err = json.Unmarshal(data, &call.envelope)
	}
	if err != nil {
		return nil, fmt.Errorf("the arguments file is not the JSON object that Ansible writes: %w", err)
	}
	if call.options == nil {
		return nil, errors.New("the arguments file holds null, not a JSON object")
	}
	for key := range call.options {
		if strings.HasPrefix(key, "_ansible_") || strings.HasPrefix(key, "_tfgate_") {
			delete(call.options, key)
		}
	}
	call.given = call.options
	call.Secrets.AddByOrigin(call.Known.Values)
	call.Module = cmp.Or(call.Launched, call.Module[strings.LastIndex(call.Module, ".")+1:], "terraform")
	return call, nil
}

// Check holds the options to spec. It comes before Options.
func (c *Call) Check(spec Spec) error {
	checked, err := spec.Check(c.Module, c.options)
	c.options = checked
	return err
}

// Options fills a struct whose JSON names are the options' names.
func (c *Call) Options(into any) error { return jsonvalue.Convert(c.options, into) }

// Given returns an option as the task gave it, before any coercion.
func (c *Call) Given(name string) any { return c.given[name] }

// IsNull tells an option that the task gave with no value from one that it left out.
func (c *Call) IsNull(name string) bool {
	value, isGiven := c.given[name]
	return isGiven && value == nil
}

// Warnings returns those so far.
func (c *Call) Warnings() []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.warnings)
}

// Warn adds a warning to the result, once.
func (c *Call) Warn(message string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !slices.Contains(c.warnings, message) {
		c.warnings = append(c.warnings, message)
	}
}

// Progress shows a line while the task runs. Progress is a courtesy, so a failure to write it is none of the task's.
func (c *Call) Progress(line string) {
	if c.ProgressFile == "" || c.NoLog {
		return
	}
	line = c.Secrets.Redact(line)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.progress == nil {
		// The file is in Ansible's private folder. It is readable because, under become, its reader is another user.
		c.progress, _ = os.OpenFile(c.ProgressFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	}
	_, _ = c.progress.WriteString(line + "\n")
}
