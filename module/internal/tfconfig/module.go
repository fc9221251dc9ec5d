// Package tfconfig reads what tfgate must know of a root module before Terraform runs, and writes HCL.
package tfconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/hcldepth"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// Variable is a declared input variable.
type Variable struct {
	Type                 cty.Type
	Default              any
	Sensitive, Ephemeral bool
	// Place is the file and the line of its block.
	Place string
	// Const is a variable that Terraform needs for init.
	Const bool
	// HasType tells `type = any` from no type. Terraform reads a text for the first as HCL, and for the second as text.
	HasType bool
	// HasDefault is true for a default of null too.
	HasDefault bool

	defaults *typeexpr.Defaults
}

// Module is the declarations in one folder.
type Module struct {
	Dir       string
	Variables map[string]Variable
	Outputs   []string
	// SensitiveOutputs names those that are declared so.
	SensitiveOutputs []string
	// Backend is the backend's type, "cloud" for a cloud block, or empty.
	Backend string
	// BackendSettings holds the constant settings of the backend block.
	BackendSettings map[string]any
	// Files counts the configuration files.
	Files int
	// FirstFile is the path of the first that is the user's.
	FirstFile string
	// Ignored names the *.tofu files that Terraform will not read, and that have no *.tf file in their place.
	Ignored []string
	// BackendIsComputed says that a setting of the backend block is no constant.
	BackendIsComputed bool
	// HasEncryptionFallback says that OpenTofu is changing how the state is encrypted.
	HasEncryption, HasEncryptionFallback bool
	// RequiredProviders holds each by its local name.
	RequiredProviders map[string]Requirement
	// Moves holds the addresses of each moved block.
	Moves []Move
	// Resources holds the address of each resource, data source and action.
	Resources []string

	isOpenTofu IsOpenTofu

	locals map[string]hcl.Expression
	calls  map[string]hcl.Attributes
	// early holds the expressions that are evaluated before any plan: backend, encryption and module sources.
	early []hcl.Expression
	// expressions holds them all.
	expressions []hcl.Expression
	// bodies holds the files, and blocks the resources, data sources and checks in them.
	bodies         []hcl.Body
	blocks         hcl.Blocks
	hasOverrides   bool
	exactProviders []string
}

var (
	configFile   = regexp.MustCompile(`^[^.#].*\.(tf|tofu)(\.json)?$`)
	tofuSuffix   = regexp.MustCompile(`\.tofu(\.json)?$`)
	overrideFile = regexp.MustCompile(`(^|_)override\.(tf|tofu)(\.json)?$`)
)

// IsOpenTofu says which program will read a module. It is called only where that matters.
type IsOpenTofu func() (bool, error)

// Load reads the configuration files of dir that the program would read, but for those that tfgate has put there.
func Load(dir string, isOpenTofu IsOpenTofu) (*Module, error) { return LoadAs(dir, View{}, isOpenTofu) }

// View is how a folder will be during a stack's run.
type View struct {
	// Added holds the text of further files, by name.
	Added map[string]string
	// IsPassing, if it is set, spots by its path a file that some run has added.
	IsPassing func(path string) bool
}

// LoadAs is Load for such a view.
func LoadAs(dir string, view View, isOpenTofu IsOpenTofu) (*Module, error) {
	isLeftOut := func(name string) bool {
		_, isAdded := view.Added[name]
		return IsGenerated(name) || !isAdded && view.IsPassing != nil && view.IsPassing(filepath.Join(dir, name))
	}
	return loadBut(isLeftOut, view.Added, dir, isOpenTofu)
}

// LoadWithGenerated reads the folder as it is.
func LoadWithGenerated(dir string, isOpenTofu IsOpenTofu) (*Module, error) {
	return loadBut(func(string) bool { return false }, nil, dir, isOpenTofu)
}

// IsConfiguration reports whether Terraform reads a file of this name by itself, as configuration or variables.
func IsConfiguration(name string) bool { return configFile.MatchString(name) || isAutoFile(name) }

func loadBut(
	isLeftOut func(name string) bool,
	added map[string]string,
	dir string,
	isOpenTofu IsOpenTofu,
) (*Module, error) {
	names, ignored, err := configFiles(dir, slices.Collect(maps.Keys(added)), isOpenTofu)
	if err != nil {
		return nil, err
	}
	var primary, overrides []string
	for _, name := range slices.DeleteFunc(names, isLeftOut) {
		if overrideFile.MatchString(name) {
			overrides = append(overrides, name)
		} else {
			primary = append(primary, name)
		}
	}
	module := &Module{
		Dir:               dir,
		Ignored:           ignored,
		isOpenTofu:        isOpenTofu,
		Variables:         map[string]Variable{},
		RequiredProviders: map[string]Requirement{},
		locals:            map[string]hcl.Expression{},
		calls:             map[string]hcl.Attributes{},
	}
	for _, name := range slices.Concat(primary, overrides) {
		source := []byte(added[name])
		if _, isAdded := added[name]; !isAdded {
			source, err = os.ReadFile(filepath.Join(dir, name))
		}
		// Another run's generated file has just gone.
		if errors.Is(err, fs.ErrNotExist) && !isLink(filepath.Join(dir, name)) {
			err = nil
			continue
		}
		if err != nil {
			return nil, err
		}
		body, err := parseSource(filepath.Join(dir, name), source)
		if err != nil {
			return nil, err
		}
		module.read(body)
		module.expressions = append(module.expressions, expressions(body)...)
		module.bodies = append(module.bodies, body)
		module.hasOverrides = len(overrides) > 0
		module.Files++
		if module.FirstFile == "" && !IsGenerated(name) {
			module.FirstFile = filepath.Join(dir, name)
		}
	}
	return module, nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// OnlyForOpenTofu names the configuration files of dir that Terraform would miss.
func OnlyForOpenTofu(dir string) []string {
	_, ignored, _ := configFiles(
		dir,
		nil,
		func() (bool, error) { return false, nil },
	) // Load reports a folder that cannot be read
	return ignored
}

// configFiles knows that Terraform reads no *.tofu file, and that OpenTofu prefers one to the *.tf file of its name.
func configFiles(dir string, further []string, isOpenTofu IsOpenTofu) (names, ignored []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			further = append(further, entry.Name())
		}
	}
	slices.Sort(further)
	twins := map[string]string{}
	for _, name := range slices.Compact(further) {
		if configFile.MatchString(name) {
			names = append(names, name)
			if twin := tofuSuffix.ReplaceAllString(name, ".tf$1"); twin != name {
				twins[name] = twin
			}
		}
	}
	if len(twins) == 0 {
		return names, nil, nil
	}
	readsTofu, err := isOpenTofu()
	for _, name := range slices.Sorted(maps.Keys(twins)) {
		unread := twins[name]
		if !readsTofu {
			unread = name
			if !slices.Contains(names, twins[name]) {
				ignored = append(ignored, name)
			}
		}
		names = slices.DeleteFunc(names, func(other string) bool { return other == unread })
	}
	return names, ignored, err
}

// parsedFiles holds each configuration file by its name and content. A run reads one many times, for many stacks.
var parsedFiles sync.Map

func parseFile(path string) (hcl.Body, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseSource(path, source)
}

func parseSource(path string, source []byte) (hcl.Body, error) {
	key := digest.OfValues(filepath.Base(path), digest.Of(source))
	if body, isKnown := parsedFiles.Load(key); isKnown {
		return body.(hcl.Body), nil
	}
	// A file this small cannot nest deep enough to harm, and most are.
	const harmless = 16 << 10
	parse := hclparse.NewParser().ParseHCL
	check := hcldepth.Check
	if strings.HasSuffix(path, ".json") {
		parse = hclparse.NewParser().ParseJSON
		check = hcldepth.CheckValues
		if configFile.MatchString(filepath.Base(path)) {
			check = hcldepth.CheckTemplates
		}
	}
	if len(source) > harmless {
		if err := check(path, source); err != nil {
			return nil, err
		}
	}
	file, diagnostics := parse(source, path)
	if diagnostics.HasErrors() {
		return nil, withExcerpt(diagnostics, path, source)
	}
	// The errors in a file of values are found later, and must name its own path.
	if configFile.MatchString(filepath.Base(path)) {
		parsedFiles.Store(key, file.Body)
	}
	return file.Body, nil
}

// firstError gives the place and the cause. It leaves out the detail, which may quote a secret.
func firstError(diagnostics hcl.Diagnostics) error {
	first := diagnostics[0]
	if first.Subject == nil {
		return fmt.Errorf("%s", first.Summary)
	}
	return fmt.Errorf(
		"%s:%d: %s%s",
		first.Subject.Filename,
		first.Subject.Start.Line,
		first.Summary,
		waysOut[first.Summary],
	)
}

// waysOut goes by the parser's summary.
var waysOut = map[string]string{
	"Invalid character":                     `; put a text between straight double quotes, as in name = "text"`,
	"Invalid character encoding":            "; save the file as UTF-8",
	"Variables not allowed":                 `; this file takes only constants, so put a text in quotes, as in name = "text"`,
	"Function calls not allowed":            "; this file takes only constants, so write the value",
	"Argument or block definition required": `; write each setting as name = "text"`,
}

// withExcerpt quotes the line of a configuration file, as Terraform would. That of a variables file may hold a secret.
func withExcerpt(diagnostics hcl.Diagnostics, path string, source []byte) error {
	first := diagnostics[0]
	lines := strings.Split(string(source), "\n")
	if !configFile.MatchString(filepath.Base(path)) || first.Subject == nil || first.Subject.Start.Line > len(lines) {
		return firstError(diagnostics)
	}
	line := first.Subject.Start.Line
	return fmt.Errorf(
		"%w\n%4d: %.200s\n%s",
		firstError(diagnostics),
		line,
		strings.TrimRight(lines[line-1], "\r"),
		first.Detail,
	)
}

// blocks picks blocks by type, each with its number of labels. Terraform reports whatever is malformed.
func blocks(body hcl.Body, labelCounts map[string]int) hcl.Blocks {
	schema := &hcl.BodySchema{}
	for kind, count := range labelCounts {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: kind, LabelNames: make([]string, count)})
	}
	content, _, _ := body.PartialContent(schema)
	return content.Blocks
}

func attributes(body hcl.Body) hcl.Attributes {
	found, _ := body.JustAttributes() // it objects to nested blocks, and still returns the attributes
	return found
}

func constant(attribute *hcl.Attribute) any {
	if attribute == nil {
		return nil
	}
	value, diagnostics := attribute.Expr.Value(nil)
	if diagnostics.HasErrors() {
		return nil
	}
	return jsonvalue.Plain(value, nil)
}

var blockLabels = map[string]int{
	"variable":  1,
	"output":    1,
	"module":    1,
	"locals":    0,
	"terraform": 0,
	"provider":  1,
	"moved":     0,
	"resource":  2,
	"data":      2,
	"action":    2,
	"ephemeral": 2,
	"check":     1,
}

func (m *Module) read(body hcl.Body) {
	for _, block := range blocks(body, blockLabels) {
		settings := attributes(block.Body)
		if slices.Contains([]string{"resource", "data", "ephemeral", "check", "action"}, block.Type) {
			m.blocks = append(m.blocks, block)
		}
		switch block.Type {
		case "variable":
			m.readVariable(block, settings)
		case "output":
			m.Outputs = append(m.Outputs, block.Labels[0])
			if fmt.Sprint(constant(settings["sensitive"])) == "true" {
				m.SensitiveOutputs = append(m.SensitiveOutputs, block.Labels[0])
			}
		case "locals":
			for name, local := range settings {
				m.locals[name] = local.Expr
			}
		case "module":
			m.readCall(block.Labels[0], settings)
		case "terraform":
			m.readSettings(block.Body)
		case "provider":
			if each := settings["for_each"]; each != nil {
				m.early = append(m.early, each.Expr)
			}
		case "moved":
			m.Moves = append(m.Moves, Move{addressIn(settings["from"]), addressIn(settings["to"])})
		case "resource":
			m.Resources = append(m.Resources, strings.Join(block.Labels, "."))
		case "data", "action":
			m.Resources = append(m.Resources, block.Type+"."+strings.Join(block.Labels, "."))
		}
	}
}

func (m *Module) readVariable(block *hcl.Block, settings hcl.Attributes) {
	name := block.Labels[0]
	variable, overridden := m.Variables[name]
	if !overridden {
		variable.Type = cty.DynamicPseudoType
		variable.Place = fmt.Sprint(filepath.Base(block.DefRange.Filename), ":", block.DefRange.Start.Line)
	}
	if declared := settings["type"]; declared != nil {
		variable.HasType = true
		if kind, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(declared.Expr); !diagnostics.HasErrors() {
			variable.Type = kind
			variable.defaults = defaults
		}
	}
	if settings["default"] != nil {
		variable.HasDefault = true
		variable.Default = constant(settings["default"])
	}
	isSet := func(flag string) bool { return fmt.Sprint(constant(settings[flag])) == "true" }
	variable.Sensitive = variable.Sensitive || isSet("sensitive")
	variable.Ephemeral = variable.Ephemeral || isSet("ephemeral")
	variable.Const = variable.Const || isSet("const")
	m.Variables[name] = variable
}

func (m *Module) readCall(name string, settings hcl.Attributes) {
	if m.calls[name] == nil {
		m.calls[name] = hcl.Attributes{}
	}
	for key, setting := range settings {
		m.calls[name][key] = setting
		if key == "source" || key == "version" {
			m.early = append(m.early, setting.Expr)
		}
	}
}

func (m *Module) readSettings(body hcl.Body) {
	for _, block := range blocks(body, map[string]int{"required_providers": 0}) {
		m.readRequirements(block.Body)
	}
	for _, block := range blocks(body, map[string]int{"backend": 1, "cloud": 0, "encryption": 0}) {
		m.early = append(m.early, expressions(block.Body)...)
		if block.Type == "encryption" {
			m.HasEncryption = true
			for _, state := range blocks(block.Body, map[string]int{"state": 0}) {
				m.HasEncryptionFallback = m.HasEncryptionFallback ||
					len(blocks(state.Body, map[string]int{"fallback": 0})) > 0
			}
			continue
		}
		m.Backend = append(block.Labels, block.Type)[0]
		m.BackendSettings = constants(block.Body)
		usesVariables := func(setting hcl.Expression) bool { return len(setting.Variables()) > 0 }
		m.BackendIsComputed = slices.ContainsFunc(expressions(block.Body), usesVariables)
	}
}

// constants reads backend settings, of which few are blocks.
func constants(body hcl.Body) map[string]any {
	settings := map[string]any{}
	for name, attribute := range attributes(body) {
		settings[name] = constant(attribute)
	}
	for _, block := range blocks(body, backendBlocks) {
		settings[block.Type] = constants(block.Body)
	}
	return settings
}

// BackendIn gives the type and the constant settings of the backend in one file's text. Terraform reports a malformed one.
func BackendIn(source []byte) (backend string, settings map[string]any) {
	body, err := parseSource("backend.tf", source)
	if err != nil {
		return "", nil
	}
	m := Module{RequiredProviders: map[string]Requirement{}}
	for _, block := range blocks(body, map[string]int{"terraform": 0}) {
		m.readSettings(block.Body)
	}
	return m.Backend, m.BackendSettings
}

// BackendSettingsIn gives the constant settings in a file for -backend-config. Terraform reports a malformed one.
func BackendSettingsIn(path string) map[string]any {
	body, err := parseFile(path)
	if err != nil {
		return nil
	}
	return constants(body)
}

var backendBlocks = map[string]int{"workspaces": 0, "exec": 0}
