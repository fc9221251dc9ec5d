package deployment

import (
	"encoding/json"
	"slices"

	"github.com/tfgate/tfgate/module/internal/document"
)

// Conventions is what a stack keeps of another tool's ways. The importers write these keys.
type Conventions struct {
	Overlay  bool   `json:"overlay,omitempty"`
	StandsIn string `json:"stands_in,omitempty"`
	// NoLookUp names the kinds of file that are not looked for.
	NoLookUp      []string `json:"no_look_up,omitempty"`
	VariablesRank string   `json:"variables_rank,omitempty"`
	TemplateStyle string   `json:"template_style,omitempty"`
	// OrderedVariables is the JSON of the template variables, with each map in the file's order.
	OrderedVariables string         `json:"-"`
	Locals           map[string]any `json:"locals,omitempty"`
	RemoteStates     bool           `json:"remote_states,omitempty"`
	ModuleRules      bool           `json:"module_rules,omitempty"`
	UpdateModules    bool           `json:"update_modules,omitempty"`
	AlwaysApply      bool           `json:"always_apply,omitempty"`
	TerraformVersion string         `json:"terraform_version,omitempty"`
	// WorkerHooks is nil if none are looked for.
	WorkerHooks *WorkerHooks `json:"worker_hooks,omitempty"`
	// Role is the AWS role that all of Terraform runs as, if there is one.
	Role map[string]any `json:"role,omitempty"`
}

// WorkerHooks says how the scripts in hooks/ get their values.
type WorkerHooks struct {
	// Old is the spelling of terraform-worker up to 0.11.
	Old, Base64, Remotes bool
}

// The kinds of file that are looked for in a stack's folder.
const (
	VariablesFile = "variables"
	BackendFile   = "backend"
)

// The styles of template. The first is the default.
var templateStyles = []string{"ansible", "worker", "realm"}

// AsTemplate stands for a deployment file itself, where a stack's templates are asked for. id tells it from the others.
// context is what another tool gives its Jinja, or nil.
func AsTemplate(id string, context map[string]any) *Definition {
	return &Definition{ID: id, TemplateVariables: context, Conventions: Conventions{TemplateStyle: "deployment"}}
}

var conventionKeys = []key{
	optional("overlay", flag, "A later source's file replaces an earlier one's."),
	optional(
		"stands_in",
		filePath,
		"A folder whose surroundings the stack sees first, and where a relative state path starts.",
	),
	optional(
		"look_up",
		listOf(choice(VariablesFile, BackendFile)),
		"Which of ENV.tfvars and backend-* are looked for. By default both.",
	),
	optional("variables_rank", text, "The variables count as an auto-loaded file of this name would."),
	optional("template_style", choice(templateStyles...), "worker renders only *.tf.j2, and realm also *.mako."),
	optional("locals", values, "Generated locals. Their texts are Terraform's templates."),
	optional("remote_states", flag, "Declare each data.terraform_remote_state.STACK that the stack uses."),
	optional("module_rules", flag, "Enforce the *.terracd-fo.yml files of downloaded modules too."),
	optional("update_modules", flag, "Download even the pinned modules anew in each run."),
	optional("always_apply", flag, "Apply even an empty plan, with its hooks."),
	optional("terraform_version", text, "Take this version from ~/.tfenv, or refuse any other."),
	optional("worker_hooks", record(
		optional("style", choice("0.12", "0.10"), ""), optional("base64", flag, ""), optional("remotes", flag, ""),
	), "Run the scripts in hooks/, as terraform-worker does."),
}

func (l *loader) conventions(all *document.Node) Conventions {
	c := Conventions{
		Overlay:          l.Bool(all.Get("overlay")),
		StandsIn:         l.path(all.Get("stands_in")),
		VariablesRank:    l.String(all.Get("variables_rank")),
		TemplateStyle:    l.String(all.Get("template_style")),
		Locals:           l.Values(all.Get("locals")),
		RemoteStates:     l.Bool(all.Get("remote_states")),
		ModuleRules:      l.Bool(all.Get("module_rules")),
		UpdateModules:    l.Bool(all.Get("update_modules")),
		AlwaysApply:      l.Bool(all.Get("always_apply")),
		TerraformVersion: l.String(all.Get("terraform_version")),
	}
	for _, kind := range []string{VariablesFile, BackendFile} {
		if all.Get("look_up").IsSet() && !slices.Contains(l.Strings(all.Get("look_up")), kind) {
			c.NoLookUp = append(c.NoLookUp, kind)
		}
	}
	if variables := all.Get("template_variables"); c.TemplateStyle != "" && variables.IsSet() {
		encoded, _ := json.Marshal(variables) // plain data always encodes
		c.OrderedVariables = string(encoded)
	}
	if hooks := all.Get("worker_hooks"); hooks.IsSet() {
		c.WorkerHooks = &WorkerHooks{
			Old:     l.String(hooks.Get("style")) == "0.10",
			Base64:  l.Bool(hooks.Get("base64")),
			Remotes: !hooks.Get("remotes").IsSet() || l.Bool(hooks.Get("remotes")),
		}
	}
	if role := all.Get("assume_role"); l.Bool(role.Get("everywhere")) {
		l.Need(role, "role_arn")
		for _, earlier := range l.Items(role.Get("through")) {
			l.Need(earlier, "role_arn")
		}
		c.Role = l.Values(role)
	}
	return c
}

// LooksUp reports whether files of this kind count.
func (c Conventions) LooksUp(kind string) bool { return !slices.Contains(c.NoLookUp, kind) }
