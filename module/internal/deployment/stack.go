package deployment

import (
	"cmp"
	"regexp"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// sharedKeys may be set in defaults, on an environment or on a stack.
var sharedKeys = []string{
	"backend", "providers", "assume_role", "region", "variables", "optional_variables", "variables_files", "env",
	"workspace", "workspace_per_environment", "skip_unconfigured", "template_variables", "scripts",
	"check_destroy", "forbid", "timeouts", "lock_timeout", "init_reconfigure", "init_migrate_state", "provider_upgrade", "versions_file",
}

// stackKeys may be set only on a stack.
var stackKeys = []string{"path", "sources", "scope", "environments", "inputs", "after", "destroy_after", "bootstrap", "keep"}

// Stack is one root module in one environment, with its settings merged.
type Stack struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Environment string   `json:"environment,omitempty"`
	Sources     []Source `json:"sources"`
	Inputs      []Input  `json:"inputs,omitempty"`
	// After holds the stacks that it follows without taking a value, and Needs those and its inputs' stacks.
	After []string `json:"after,omitempty"`
	Needs []string `json:"needs"`
	// DestroyAfter holds the stacks that must be gone first. Unless the file says otherwise, those that need this one.
	DestroyAfter []string `json:"destroy_after,omitempty"`
	Bootstrap    bool     `json:"bootstrap,omitempty"`
	// Keep leaves the stack out of every destroy.
	Keep bool `json:"keep,omitempty"`

	Backend   Backend             `json:"backend"`
	Providers map[string]Provider `json:"providers,omitempty"`
	Region    string              `json:"region,omitempty"`
	// Variables holds all of them, and Required those that the module must declare.
	Variables map[string]any   `json:"variables,omitempty"`
	Required  []*document.Node `json:"-"`
	// Configured says that its environment gives it variables.
	Configured bool `json:"-"`
	// TemplateVariables is nil if the sources hold no templates.
	TemplateVariables map[string]any `json:"template_variables,omitempty"`
	SkipUnconfigured  bool           `json:"skip_unconfigured,omitempty"`
	Scripts           bool           `json:"scripts,omitempty"`
	// VersionsFile is a file of the sources. When it changes, the stack's providers are dropped.
	VersionsFile string `json:"versions_file,omitempty"`

	// Config holds the settings that go to the engine as they are.
	Config stack.Config `json:"-"`
	// Node is where the stack is declared.
	Node *document.Node `json:"-"`
}

// Input is a value that a stack takes from another's outputs.
type Input struct {
	Name   string `json:"name"`
	Stack  string `json:"stack"`
	Output string `json:"output"`
	// Path leads into the output's value, as in "subnets.0".
	Path string `json:"path,omitempty"`
	// Stub stands in for the value in a preview.
	Stub any `json:"stub,omitempty"`
	// Local offers the value as local.NAME, not as a variable.
	Local bool           `json:"local,omitempty"`
	Node  *document.Node `json:"-"`
}

// Provider is a generated provider configuration.
type Provider struct {
	Source  string         `json:"source,omitempty"`
	Version string         `json:"version,omitempty"`
	Config  map[string]any `json:"config,omitempty"`
}

// read fills the stack from all its layers. own is the layers that name this very stack.
func (l *loader) read(s *Stack, d *Deployment, own, all *document.Node) {
	s.Sources, s.Inputs = l.sources(s.Node), l.inputs(s.Node.Get("inputs"))
	s.Bootstrap = l.Bool(all.Get("bootstrap"))
	s.Keep = s.Bootstrap || l.Bool(all.Get("keep"))
	s.Variables = l.Values(document.Merge(all.Get("optional_variables"), all.Get("variables")))
	for _, name := range own.Get("variables").Keys() {
		s.Required = append(s.Required, own.Get("variables", name))
	}
	s.SkipUnconfigured, s.Scripts = l.Bool(all.Get("skip_unconfigured")), l.Bool(all.Get("scripts"))
	s.VersionsFile = l.fileName(all.Get("versions_file"))
	if all.Get("template_variables").IsSet() {
		s.TemplateVariables = l.Values(all.Get("template_variables"))
	}
	role := l.Only(all.Get("assume_role"), "role_arn", "external_id", "session_name", "duration")
	s.Backend, s.Providers = l.backend(all.Get("backend"), role, d, s.ID), l.providers(all.Get("providers"), role)
	region, _ := s.Variables["region"].(string)
	s.Region = cmp.Or(l.String(all.Get("region")), region)

	timeouts := l.Only(all.Get("timeouts"), "init", "plan", "apply", "destroy")
	s.Config = stack.Config{
		Workspace:     cmp.Or(l.String(all.Get("workspace")), "default"),
		VariableFiles: l.paths(all.Get("variables_files")),
		Gate:          plan.Gate{CheckDestroy: l.Bool(all.Get("check_destroy")), Forbid: l.rules(all.Get("forbid"))},
		LockTimeout:   int(l.Duration(all.Get("lock_timeout")).Seconds()),
		Timeouts: stack.Timeouts{
			Init: l.Duration(timeouts.Get("init")), Plan: l.Duration(timeouts.Get("plan")),
			Apply: l.Duration(timeouts.Get("apply")), Destroy: l.Duration(timeouts.Get("destroy")),
		},
		Init: stack.InitConfig{
			Reconfigure: l.Bool(all.Get("init_reconfigure")), Migrate: l.Bool(all.Get("init_migrate_state")),
			Upgrade: l.Bool(all.Get("provider_upgrade")),
		},
	}
	if l.Bool(all.Get("workspace_per_environment")) && s.Environment != "" && !all.Get("workspace").IsSet() {
		s.Config.Workspace = s.Environment
	}
	for _, name := range l.Keys(all.Get("env")) {
		s.Config.Env = append(s.Config.Env, name+"="+l.String(all.Get("env", name)))
	}
}

var (
	reference = regexp.MustCompile(`^([^.]+)\.outputs\.([\w-]+)(?:\.(.+))?$`)
	index     = regexp.MustCompile(`\[(\d+)\]`)
)

func (l *loader) inputs(n *document.Node) (inputs []Input) {
	for _, name := range l.Keys(n) {
		input, from := Input{Name: name, Node: n.Get(name)}, n.Get(name)
		if from.IsMap() {
			l.Only(from, "from", "stub", "as")
			input.Stub, input.Local = from.Get("stub").Plain(), l.Choice(from.Get("as"), "variable", "local") == "local"
			from = l.Need(from, "from")
		}
		parts := reference.FindStringSubmatch(index.ReplaceAllString(l.String(from), ".$1"))
		if parts == nil {
			l.Fail(input.Node, "input %s must have the form STACK.outputs.NAME", name)
			continue
		}
		input.Stack, input.Output, input.Path = parts[1], parts[2], parts[3]
		inputs = append(inputs, input)
	}
	return inputs
}

func (l *loader) providers(n, role *document.Node) map[string]Provider {
	providers := map[string]Provider{}
	if role.IsSet() {
		l.Need(role, "role_arn")
		n = document.Merge(role.Map("aws", role.Map("config", role.Map("assume_role", role))), n)
	}
	for _, name := range l.Keys(n) {
		provider := l.Only(n.Get(name), "source", "version", "config")
		providers[name] = Provider{l.String(provider.Get("source")), l.String(provider.Get("version")), l.Values(provider.Get("config"))}
	}
	return providers
}

func (l *loader) rules(n *document.Node) (rules []plan.Rule) {
	for _, item := range l.Items(n) {
		rules = append(rules, stack.ReadRule(&l.Reader, item, "address"))
	}
	return rules
}
