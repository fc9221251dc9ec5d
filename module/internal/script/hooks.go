package script

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/process"
)

var hookNames = []string{"post_init", "pre_plan", "post_plan", "pre_apply", "post_apply", "pre_destroy", "post_destroy"}

// FindHooks returns the scripts in the stack's hooks/ that terraform-worker would run, by their names.
func FindHooks(d *deployment.Definition, folder string, warn func(string)) (map[string]engine.Hook, error) {
	if d.WorkerHooks == nil {
		return nil, nil
	}
	hooks := map[string]engine.Hook{}
	dir := filepath.Join(folder, "hooks")
	entries, _ := os.ReadDir(dir) // most stacks have none
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))
		path := filepath.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case name != "pre_init" && !slices.Contains(hookNames, name):
		case name == "pre_init":
			return nil, fmt.Errorf(
				"hooks/%s is not supported, since init runs only when it is needed; name it pre_plan",
				entry.Name(),
			)
		case d.WorkerHooks.Old && (name == "post_init" || name == "post_plan"):
			warn("hooks/" + entry.Name() + " is not run, as terraform-worker up to 0.11 did not run it")
		case err != nil || info.Mode()&0o100 == 0:
			return nil, fmt.Errorf("hooks/%s is not executable", entry.Name())
		case hooks[name] != nil:
			return nil, fmt.Errorf("hooks/ has two scripts named %s; keep one", name)
		default:
			hooks[name] = hookAt(d, path, name)
		}
	}
	return hooks, nil
}

func hookAt(d *deployment.Definition, path, name string) engine.Hook {
	when, action, _ := strings.Cut(name, "_")
	return func(ctx context.Context, shell process.Program, inputs map[string]any, progress func(string)) error {
		phase, limit := d.Settings.Timeouts.ForApply(action == "destroy")
		if action == "init" || action == "plan" {
			phase = "plan"
			limit = d.Settings.Timeouts.Plan.Duration
		}
		ctx, cancel := process.WithTimeout(ctx, phase, limit)
		defer cancel()
		shell = shell.With(hookEnvironment(d, inputs)...).With("TF_PATH=" + shell.Path)
		shell.Path = path
		shell.Dir = filepath.Dir(path)
		shell.Stop = process.InterruptAll
		_, err := shell.Run(ctx, progress, when, action)
		return err
	}
}

var (
	nameCleaner = strings.NewReplacer(" ", "", `"`, "", "-", "_", ".", "_")
	oldCleaner  = strings.NewReplacer(" ", "", `"`, "", "\n", "")
)

func hookEnvironment(d *deployment.Definition, inputs map[string]any) (entries []string) {
	how := d.WorkerHooks
	add := func(name, value string) {
		if how.Base64 {
			value = base64.StdEncoding.EncodeToString([]byte(value))
		}
		entries = append(entries, strings.ToUpper(nameCleaner.Replace(name))+"="+value)
	}
	for name, value := range d.Variables {
		if how.Old {
			add("TF_VAR_"+name, oldCleaner.Replace(asText(value)))
		} else {
			add("TF_VAR_"+name, currentSpelling(value, how))
		}
	}
	for _, input := range d.Inputs {
		switch value := inputs[engine.LocalVariable(input.Name)]; {
		case !how.Remotes || !input.Local || input.Expr != nil:
		case how.Old:
			add("TF_REMOTE_"+input.From[0].Label()+"_"+input.Name, asJSON(value))
		default:
			add("TF_REMOTE_"+input.Name, currentSpelling(value, how))
		}
	}
	extra, _ := d.TemplateVariables["var"].(map[string]any)
	for name, value := range extra {
		if !how.Old {
			add("TF_EXTRA_"+name, currentSpelling(value, how))
		}
	}
	return entries
}

// currentSpelling quotes for a shell, although no shell comes between.
func currentSpelling(value any, how *deployment.WorkerHooks) string {
	text := asText(value)
	if how.Base64 {
		return text
	}
	if _, isBoolean := value.(bool); isBoolean {
		return strings.ToUpper(text)
	}
	return strings.ReplaceAll(process.Quote(text), `'\''`, `'"'"'`)
}

func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	return asJSON(value)
}

func asJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // plain data always encodes
	return strings.TrimSpace(text.String())
}
