package deployment

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// Definition is what the file says of one stack in one environment, with its settings merged.
type Definition struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Environment string `json:"environment,omitempty"`
	// Group and Key are set for a stack that for_each has made. Its name is GROUP-KEY.
	Group   string   `json:"group,omitempty"`
	Key     string   `json:"key,omitempty"`
	Sources []Source `json:"sources"`
	Inputs  []Input  `json:"inputs,omitempty"`
	// After holds the stacks that it follows without taking a value, and Needs those and its inputs' stacks.
	After []string `json:"after,omitempty"`
	Needs []string `json:"needs"`
	// Follows holds the stacks that only come first, as those of an earlier environment do. DestroyFollows is for a destroy.
	Follows        []string `json:"follows,omitempty"`
	DestroyFollows []string `json:"destroy_follows,omitempty"`
	// AlwaysInclude makes it part of any selection of stacks.
	AlwaysInclude bool `json:"always_include,omitempty"`
	// DestroyAfter holds the stacks that must be gone first. Unless the file says otherwise, those that need this one.
	DestroyAfter []string `json:"destroy_after,omitempty"`
	Bootstrap    bool     `json:"bootstrap,omitempty"`
	// Keep leaves the stack out of every destroy.
	Keep bool `json:"keep,omitempty"`

	Backend   Backend             `json:"backend"`
	Providers map[string]Provider `json:"providers,omitempty"`
	Region    string              `json:"region,omitempty"`
	// Accounts holds the AWS accounts that it may run in. With none, it runs in any.
	Accounts []string `json:"aws_accounts,omitempty"`
	// FallbackVariables holds texts for the variables that would otherwise have no value.
	FallbackVariables map[string]any `json:"fallback_variables,omitempty"`
	// Variables holds all of them, and OwnVariables those set on this very stack, which it must declare.
	Variables    map[string]any   `json:"variables,omitempty"`
	OwnVariables []*document.Node `json:"-"`
	// VariablePlaces says where each is set, and FilesLevel where variables_files is.
	VariablePlaces map[string]Placed `json:"-"`
	FilesLevel     Level             `json:"-"`
	// VariablesAsText gives them, and the inputs, as TF_VAR_ would.
	VariablesAsText bool `json:"variables_as_text,omitempty"`
	// Configured says that its environment gives it variables.
	Configured bool `json:"-"`
	// TemplateVariables is nil if the sources hold no templates.
	TemplateVariables map[string]any `json:"template_variables,omitempty"`
	SkipUnconfigured  bool           `json:"skip_unconfigured,omitempty"`
	// NamesWorkspace is false if the file leaves that to the default.
	NamesWorkspace bool `json:"-"`
	Scripts        bool `json:"scripts,omitempty"`
	// VersionsFile is a file of the sources. When it changes, the stack's providers are dropped.
	VersionsFile string `json:"versions_file,omitempty"`

	// Hooks holds commands, by their moment, and Generate the text of further files, by name.
	Hooks    map[Moment][]Command `json:"hooks,omitempty"`
	Generate map[string]string    `json:"generate,omitempty"`

	// Copy is nil if the file does not say whether the stack runs in a copy of its folder.
	Copy *bool `json:"copy,omitempty"`

	// Watch holds absolute globs of further files that its plan depends on.
	Watch               []string `json:"watch,omitempty"`
	SkipWithDataSources bool     `json:"skip_with_data_sources,omitempty"`

	Conventions

	// MovedFrom is the id that the stack had before.
	MovedFrom string `json:"moved_from,omitempty"`
	// Consent is init_reconfigure.
	Consent Consent `json:"-"`
	// Retired says that it is to be destroyed. Revival is set if the file no longer has it.
	Retired bool     `json:"retired,omitempty"`
	Revival *Revival `json:"-"`

	Settings stack.Settings `json:"-"`
	// Env holds what the stack adds to the environment, as NAME=VALUE.
	Env []string `json:"-"`
	// Node is where the stack is declared.
	Node *document.Node `json:"-"`
	// own is that, with what its environment says of this very stack.
	own *document.Node
}

// Provider is a generated provider configuration.
type Provider struct {
	Source  string         `json:"source,omitempty"`
	Version string         `json:"version,omitempty"`
	Config  map[string]any `json:"config,omitempty"`
	// Expressions and Aliases hold settings whose texts are Terraform's templates.
	Expressions map[string]any            `json:"expressions,omitempty"`
	Aliases     map[string]map[string]any `json:"aliases,omitempty"`
	IfRequired  bool                      `json:"if_required,omitempty"`
	RequiredIn  string                    `json:"required_in,omitempty"`
}

// read fills the stack from all its layers. own is the layers that name this very stack.
func (l *loader) read(s *Definition, d *Deployment, own, all *document.Node) {
	s.own = own
	s.Inputs = l.inputs(own.Get("inputs"))
	s.Hooks = l.stackHooks(all.Get("hooks"))
	s.Generate = l.generate(all.Get("generate"))
	s.Bootstrap = l.Bool(all.Get("bootstrap"))
	s.Keep = s.Bootstrap || l.Bool(all.Get("keep"))
	s.Variables = l.Values(document.Merge(all.Get("optional_variables"), all.Get("variables")))
	for _, name := range own.Get("variables").Keys() {
		s.OwnVariables = append(s.OwnVariables, own.Get("variables", name))
	}
	s.FallbackVariables = l.Values(all.Get("fallback_variables"))
	s.AlwaysInclude = l.Bool(all.Get("always_include"))
	s.Accounts = l.accounts(all.Get("aws_accounts"))
	s.VariablesAsText = l.Bool(all.Get("variables_as_text"))
	s.SkipUnconfigured = l.Bool(all.Get("skip_unconfigured"))
	s.Scripts = l.Bool(all.Get("scripts"))
	s.Watch = l.paths(all.Get("watch"))
	s.SkipWithDataSources = l.Bool(all.Get("skip_with_data_sources"))
	for _, item := range l.Items(all.Get("watch")) {
		if !doublestar.ValidatePattern(l.String(item)) || l.String(item) == "" {
			l.Fail(item, "%q is no glob", l.String(item))
		}
	}
	if all.Get("copy").IsSet() {
		s.Copy = new(l.Bool(all.Get("copy")))
	}
	s.VersionsFile = l.fileName(all.Get("versions_file"))
	if all.Get("template_variables").IsSet() {
		s.TemplateVariables = l.Values(all.Get("template_variables"))
	}
	role := all.Get("assume_role")
	s.Conventions = l.conventions(all)
	switch {
	case s.Role != nil:
		role = nil
	case role.Get("everywhere") != nil:
		l.Fail(role.Get("everywhere"), "everywhere is true, or is left out")
	case role.Get("through") != nil:
		l.Fail(role.Get("through"), "through needs everywhere: true")
	}
	s.Backend = l.backend(all.Get("backend"), role, d, s.ID)
	s.Providers = l.providers(all.Get("providers"), role)
	region, _ := s.Variables["region"].(string)
	s.Region = cmp.Or(l.String(all.Get("region")), region)

	s.MovedFrom = l.String(own.Get("moved_from"))
	s.Consent = l.consent(all.Get("init_reconfigure"))
	l.readSettings(s, all)
}

var accountID = regexp.MustCompile(`^\d{12}$`)

func (l *loader) accounts(n *document.Node) []string {
	for _, item := range l.Items(n) {
		if id := l.String(item); !accountID.MatchString(id) && !isTemplate(id) {
			l.Fail(item, "%q is no AWS account, whose id has 12 digits", id)
		}
	}
	return l.Strings(n)
}

func (l *loader) readSettings(s *Definition, all *document.Node) {
	if err := jsonvalue.Convert(l.plainKeys(all, runKeys), &s.Settings); err != nil {
		l.Fail(all, "%w", err)
	}
	if err := s.Settings.Validate(); err != nil {
		l.Fail(s.Node, "%s: %w", s.ID, err)
	}
	for _, key := range []string{"targets", "workspace"} {
		for _, item := range l.Items(all.Get(key)) {
			if strings.TrimSpace(l.String(item)) == "" {
				l.Fail(
					item,
					"%s is an empty string, as an unset variable gives; give it a value, or leave the key out",
					key,
				)
			}
		}
	}
	// An unset variable without quotes gives these, and `null` is for those who mean it.
	if all.Get("targets").IsBare() {
		s.Settings.Targets = []string{}
	}
	if workspace := all.Get("workspace"); workspace.IsBare() {
		l.Fail(workspace, "workspace is empty, as an unset variable gives; give it a value, or leave the key out")
	}
	for i, rule := range s.Settings.Forbid {
		if err := rule.Validate(); err != nil {
			l.Fail(l.Items(all.Get("forbid"))[i], "%w", err)
		}
	}
	if l.Bool(all.Get("workspace_per_environment")) && !all.Get("workspace").IsSet() {
		s.Settings.Workspace = s.Environment
	}
	s.NamesWorkspace = s.Settings.Workspace != ""
	s.Settings.Workspace = cmp.Or(s.Settings.Workspace, "default")
	if region := l.String(all.Get("region")); region != "" {
		s.Env = []string{"AWS_REGION=" + region, "AWS_DEFAULT_REGION=" + region}
	}
	for _, name := range l.Keys(all.Get("env")) {
		s.Env = append(s.Env, name+"="+l.String(all.Get("env", name)))
	}
	// Either could be where the state is: tfgate 1.0 passed over the variable, and plain Terraform obeys it.
	if named := l.String(all.Get("env", "TF_WORKSPACE")); named != "" && named != s.Settings.Workspace {
		l.Fail(
			all.Get("env", "TF_WORKSPACE"),
			"TF_WORKSPACE is %q, and the workspace of %s is %q; set workspace: %[1]s, "+
				"or remove the variable if the state is in %[3]q",
			named,
			s.ID,
			s.Settings.Workspace,
		)
	}
}

func (l *loader) providers(n, role *document.Node) map[string]Provider {
	providers := map[string]Provider{}
	if role.IsSet() {
		l.Need(role, "role_arn")
		n = document.Merge(role.Map("aws", role.Map("config", role.Map("assume_role", role))), n)
	}
	for _, name := range l.Keys(n) {
		provider := n.Get(name)
		aliases := map[string]map[string]any{}
		for _, alias := range l.Keys(provider.Get("aliases")) {
			aliases[alias] = l.Values(provider.Get("aliases", alias))
		}
		providers[name] = Provider{
			Source:      l.String(provider.Get("source")),
			Version:     l.String(provider.Get("version")),
			Config:      l.Values(provider.Get("config")),
			Expressions: l.Values(provider.Get("expressions")),
			Aliases:     aliases,
			IfRequired:  l.Bool(provider.Get("if_required")),
			RequiredIn:  l.fileName(provider.Get("required_in")),
		}
	}
	return providers
}
