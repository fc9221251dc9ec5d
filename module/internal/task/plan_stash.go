package task

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/ansible"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func planStash(ctx context.Context, call request) (ansible.Result, error) {
	var options struct {
		Path, State string
		VarName     string `json:"var_name"`
		BinaryData  string `json:"binary_data"`
		PerHost     bool   `json:"per_host"`
	}
	if err := call.Options(&options); err != nil {
		return nil, err
	}
	if !variableName.MatchString(options.VarName) {
		return nil, fmt.Errorf("var_name %q is no valid name for a variable", options.VarName)
	}
	current, err := os.ReadFile(options.Path)
	if options.State == "stash" {
		if err != nil {
			return nil, fmt.Errorf("reading the plan: %w", err)
		}
		stats := map[string]any{
			"data":      map[string][]byte{options.VarName: current},
			"per_host":  options.PerHost,
			"aggregate": false,
		}
		return ansible.Result{"changed": false, "ansible_stats": stats}, nil
	}

	if options.BinaryData == "" {
		return nil, fmt.Errorf("there is no plan to load: give binary_data, or set the variable %s", options.VarName)
	}
	content, err := base64.StdEncoding.DecodeString(options.BinaryData)
	if err != nil {
		return nil, errors.New("the stashed plan is not valid base64")
	}
	changed := !bytes.Equal(content, current)
	if changed && !call.CheckMode {
		call.app.KeepOutOfGit(ctx, options.Path)
		if err := renameio.WriteFile(options.Path, content, 0o600, renameio.WithStaticPermissions(0o600)); err != nil {
			return nil, fmt.Errorf("writing the plan to %s: %w", options.Path, err)
		}
	}
	return ansible.Result{"changed": changed}, nil
}
