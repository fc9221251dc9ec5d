package tfconfig

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// This file knows what resources, data sources and provisioners do on the machine that Terraform runs on.

// Text is a string that a provider is given, and that may be a path.
type Text struct {
	Value string
	// AtPlan says that a data source has it.
	AtPlan bool
}

// Command is a program that Terraform starts.
type Command struct {
	// Lines holds shell text, and Dir the folder that it starts in.
	Lines  []string
	Dir    string
	AtPlan bool
}

// Write is a file that a resource or a data source makes.
type Write struct {
	Path   string
	AtPlan bool
	// Certain is false if Terraform may find that the block has no instance.
	Certain bool
}

// Archive is a folder that a plan packs.
type Archive struct {
	Dir, Output string
	Excludes    []string
}

// RemoteState is a terraform_remote_state data source.
type RemoteState struct {
	Backend, Workspace string
	// Config is nil if not even its keys are known.
	Config map[string]any
	// Outputs names those that are used. It is nil if any may be.
	Outputs []string
}

// RemoteStateType is that of the data source which reads another state.
const RemoteStateType = "terraform_remote_state"

// writtenBy holds the types that write a file, each with the attribute that names it.
var writtenBy = map[string]string{
	"local_file": "filename", "local_sensitive_file": "filename", "archive_file": "output_path",
}

var (
	// These compute their result from their arguments alone.
	pureDataSources = []string{
		"aws_iam_policy_document", "google_iam_policy", "cloudinit_config", "template_cloudinit_config",
		"null_data_source",
	}
	// The plans of these follow the clock.
	timedResources = regexp.MustCompile(`^(time_.*|tls_.*_signed_cert|acme_certificate)$`)
	// These run the program that their arguments name.
	programTypes = []string{"external", "local_command", "shell_script"}
)

// MayAffectOthers reports whether the module or a child reads another state, or writes a file.
// It is much cheaper than a survey.
func (m *Module) MayAffectOthers(dataDir string) bool {
	resources, _ := m.Addresses(dataDir)
	return slices.ContainsFunc(resources, func(address string) bool {
		steps := strings.Split(address, ".")
		kind := steps[len(steps)-2]
		return kind == RemoteStateType || writtenBy[kind] != ""
	})
}

func (sc *scope) noteBlock(block *hcl.Block) {
	if block.Type == "check" {
		for _, nested := range blocks(block.Body, map[string]int{"data": 2}) {
			sc.noteBlock(nested)
		}
		return
	}
	sc.noteDoubts(block)
	settings := attributes(block.Body)
	instances, areKnown := sc.instances(settings)
	for _, instance := range instances {
		effect := effect{sc, block, settings, instance, block.Type == "data" || block.Type == "ephemeral"}
		effect.note(areKnown && sc.isCertain)
	}
}

func (sc *scope) noteDoubts(block *hcl.Block) {
	kind := block.Labels[0]
	switch {
	case block.Type == "action" || kind == RemoteStateType:
	case block.Type == "resource" && timedResources.MatchString(kind):
		sc.doubt("it has a %s, which follows the clock", kind)
	case block.Type == "resource" && writtenBy[kind] != "":
		sc.doubt("it has a %s, which lives on one disk", kind)
	case block.Type == "data" && slices.Contains(programTypes, kind):
		sc.doubt("it runs a script, in %s", strings.Join(block.Labels, "."))
	case block.Type != "resource" && !slices.Contains(pureDataSources, kind):
		sc.DataSources = append(sc.DataSources, strings.Join(block.Labels, "."))
	}
}

// effect is one instance of a block.
type effect struct {
	*scope
	block    *hcl.Block
	settings hcl.Attributes
	bound    bindings
	atPlan   bool
}

func (e effect) note(isCertain bool) {
	kind := e.block.Labels[0]
	if kind == RemoteStateType {
		e.noteRemoteState()
		return
	}
	written := e.settings[writtenBy[kind]]
	if e.atPlan && kind != "archive_file" {
		written = nil // the data source local_file reads it
	}
	if written != nil {
		e.Writes = append(e.Writes, Write{e.sketch(written, e.bound), e.atPlan, isCertain})
	}
	packed := e.sketch(e.settings["source_dir"], e.bound)
	if kind == "archive_file" && e.atPlan && packed != "" {
		e.Archives = append(e.Archives, Archive{packed, e.sketch(written, e.bound), e.textsOf(e.settings["excludes"])})
	}
	var texts []string
	for _, expression := range expressions(e.block.Body) {
		if written == nil || expression.Range() != written.Expr.Range() {
			texts = append(texts, e.texts(expression, e.bound)...)
		}
	}
	for _, text := range texts {
		e.noteText(Text{text, e.atPlan && kind != "archive_file"})
	}
	if slices.Contains(programTypes, kind) {
		e.noteProgram(texts)
	}
	for _, provisioner := range blocks(e.block.Body, map[string]int{"provisioner": 1}) {
		if provisioner.Labels[0] == "local-exec" {
			e.noteProvisioner(attributes(provisioner.Body))
		}
	}
}

func (e effect) textsOf(attribute *hcl.Attribute) []string {
	if attribute == nil {
		return nil
	}
	return e.texts(attribute.Expr, e.bound)
}

func (e effect) noteProgram(texts []string) {
	if program := e.settings["program"]; program != nil {
		texts = append([]string{strings.Join(e.textsOf(program), " ")}, e.textsOf(e.settings["query"])...)
	}
	e.Commands = append(e.Commands, Command{texts, e.sketch(e.settings["working_dir"], e.bound), e.atPlan})
}

func (e effect) noteProvisioner(settings hcl.Attributes) {
	lines := e.textsOf(settings["command"])
	if interpreter := e.textsOf(settings["interpreter"]); interpreter != nil {
		lines = append(lines, strings.Join(interpreter, " "))
	}
	e.Commands = append(e.Commands, Command{Lines: lines, Dir: e.sketch(settings["working_dir"], e.bound)})
}

func (e effect) noteRemoteState() {
	state := RemoteState{
		Backend:   e.sketch(e.settings["backend"], e.bound),
		Workspace: cmp.Or(e.sketch(e.settings["workspace"], e.bound), "default"),
		Outputs:   e.module.outputsTakenFrom(e.block.Labels[1]),
		Config:    map[string]any{},
	}
	if config := e.settings["config"]; config != nil {
		plain := jsonvalue.Plain(e.evaluate(config.Expr, e.bound), func(cty.Type) any { return Unknown })
		state.Config, _ = plain.(map[string]any)
		pairs, _ := hcl.ExprMap(config.Expr) // only a map that is written out has them
		for _, pair := range pairs {
			key, _ := asText(e.evaluate(pair.Key, e.bound))
			if state.Config[key] == Unknown {
				state.Config[key] = e.sketch(&hcl.Attribute{Expr: pair.Value}, e.bound)
			}
		}
	}
	e.RemoteStates = append(e.RemoteStates, state)
}

// outputsTakenFrom is nil if the module uses the remote state in any other way than by an output's name.
func (m *Module) outputsTakenFrom(name string) []string {
	taken := []string{}
	for _, expression := range m.expressions {
		for _, traversal := range expression.Variables() {
			steps := strings.Split(addressOf(traversal), ".")
			switch {
			case len(steps) < 3 || steps[0] != "data" || steps[1] != RemoteStateType:
			case strings.Split(steps[2], "[")[0] != name:
			case len(steps) < 5 || steps[3] != "outputs":
				return nil
			default:
				taken = append(taken, strings.Split(steps[4], "[")[0])
			}
		}
	}
	return taken
}

// noteSettings serves the providers' blocks.
func (sc *scope) noteSettings(block *hclsyntax.Block) {
	for _, expression := range expressions(block.Body) {
		sc.Settings = append(sc.Settings, sc.texts(expression, nil)...)
	}
}
