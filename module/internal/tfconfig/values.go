package tfconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfgate/tfgate/module/internal/hcldepth"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// ReadVariables reads a variables file.
func ReadVariables(path string) (map[string]any, error) {
	body, err := parseValues(path)
	if err != nil {
		return nil, err
	}
	// Some releases of Terraform print this error, and then plan with the defaults.
	found, diagnostics := body.JustAttributes()
	if diagnostics.HasErrors() {
		return nil, firstError(diagnostics)
	}
	values := map[string]any{}
	for name, attribute := range found {
		values[name] = constant(attribute)
	}
	return values, nil
}

// ReadSettings reads a backend configuration file.
func ReadSettings(path string) (map[string]any, error) {
	body, err := parseValues(path)
	if err != nil {
		return nil, err
	}
	return constants(body), nil
}

func parseValues(path string) (hcl.Body, error) {
	body, err := parseFile(path)
	if err != nil {
		return nil, err
	}
	for _, attribute := range attributes(body) {
		// Terraform would report this too, but with the line, which may hold a secret.
		if _, diagnostics := attribute.Expr.Value(nil); diagnostics.HasErrors() {
			return nil, firstError(diagnostics)
		}
	}
	return body, nil
}

// Defaults returns the default of each variable.
func (m *Module) Defaults() map[string]any {
	defaults := map[string]any{}
	for name, variable := range m.Variables {
		defaults[name] = variable.Default
	}
	return defaults
}

// AmbientValues returns the values that Terraform finds by itself, the weakest source first.
func (m *Module) AmbientValues(env map[string]string) ([]map[string]any, error) {
	environment := map[string]any{}
	for name, variable := range m.Variables {
		if text, isSet := env["TF_VAR_"+name]; isSet {
			environment[name] = text
			if parsed, isValid := variable.FromText(text); isValid {
				environment[name] = parsed
			}
		}
	}
	sources := []map[string]any{environment}

	for _, name := range AutoFiles(m.Dir) {
		values, err := ReadVariables(filepath.Join(m.Dir, name))
		if err != nil {
			return nil, err
		}
		sources = append(sources, values)
	}
	return sources, nil
}

// AutoFiles lists the user's files of variables that Terraform loads by itself, the weakest first.
func AutoFiles(dir string) (files []string) {
	entries, _ := os.ReadDir(dir) // the module has been read from it
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !isAutoFile(name) || IsGenerated(name):
		case strings.HasPrefix(name, "terraform.tfvars"):
			files = slices.Insert(files, 0, name)
		default:
			files = append(files, name)
		}
	}
	return files
}

func isAutoFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

// Accept reads a string given for a list, map or object as HCL, like `-var`. A number keeps its digits.
func (v Variable) Accept(plain any) (any, error) {
	text, isText := plain.(string)
	if !isText || v.Type.IsPrimitiveType() || v.Type == cty.DynamicPseudoType {
		return keepDigits(plain, v.Type), nil
	}
	value, isValid := ParseLiteral(text)
	if !isValid {
		return nil, fmt.Errorf("it must be %s, and the string given does not parse as one", typeexpr.TypeString(v.Type))
	}
	return value, nil
}

// FromText reads a value as `-var` and TF_VAR_ do.
func (v Variable) FromText(text string) (plain any, isValid bool) {
	if !v.HasType || v.Type.IsPrimitiveType() {
		return text, true
	}
	return ParseLiteral(text)
}

// keepDigits makes text of each number that stands where a string is declared. Terraform would turn version 1.10 into "1.1".
func keepDigits(plain any, kind cty.Type) any {
	return jsonvalue.MapTyped(plain, kind, func(leaf any, declared cty.Type) any {
		if number, isNumber := leaf.(json.Number); isNumber && declared == cty.String {
			return number.String()
		}
		return leaf
	})
}

// EnvironmentText spells a value for TF_VAR_, if that can carry it.
func (v Variable) EnvironmentText(plain any) (text string, fits bool) {
	const longest = 32 << 10
	isParsed := v.HasType && !v.Type.IsPrimitiveType()
	switch {
	case plain == nil:
		return "", false
	case isParsed:
		encoded, _ := json.Marshal(Literal(plain)) // a plain value always encodes
		text = string(encoded)
		fits = true
	case jsonvalue.IsScalar(plain):
		text = fmt.Sprint(plain)
		fits = true
	}
	return text, fits && text != "" && len(text) < longest && !strings.Contains(text, "\x00")
}

// ParseLiteral reads a constant HCL expression.
func ParseLiteral(text string) (plain any, isValid bool) {
	if hcldepth.Check("", []byte(text)) != nil {
		return nil, false
	}
	expression, diagnostics := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, false
	}
	value, diagnostics := expression.Value(nil)
	return jsonvalue.Plain(value, nil), !diagnostics.HasErrors()
}

// Same reports whether the module would see the same value from either.
func (v Variable) Same(plain any, recorded cty.Value) bool {
	given, err := jsonvalue.Typed(plain)
	if err != nil {
		return false
	}
	// Through JSON, so that a list and a tuple of the same items are equal.
	recorded, err = jsonvalue.Typed(jsonvalue.Plain(recorded, nil))
	return err == nil && v.normalize(given).RawEquals(v.normalize(recorded))
}

// Equal reports whether the module would see the same value from either of two places.
func (v Variable) Equal(one, other any) bool {
	if accepted, err := v.Accept(one); err == nil {
		one = accepted
	}
	typed, err := jsonvalue.Typed(other)
	return err == nil && v.Same(one, typed)
}

func (v Variable) normalize(value cty.Value) cty.Value {
	if v.defaults != nil && !value.IsNull() {
		value = v.defaults.Apply(value)
	}
	kind := v.Type
	if kind == cty.DynamicPseudoType && value.Type().IsPrimitiveType() {
		kind = cty.String // `-var` gives an untyped variable a string
	}
	if converted, err := convert.Convert(value, kind); err == nil {
		return converted
	}
	return value
}

// WriteSettings adds plain values to an HCL body, as text that is never evaluated. Keys in nested become blocks.
func WriteSettings(body *hclwrite.Body, settings map[string]any, nested func(key string) bool) error {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !hclsyntax.ValidIdentifier(key) {
			return fmt.Errorf("%q is no valid name for a setting", key)
		}
		if contents := BlockContents(settings[key]); contents != nil && nested(key) {
			for _, content := range contents {
				if err := WriteSettings(body.AppendNewBlock(key, nil).Body(), content, nested); err != nil {
					return err
				}
			}
			continue
		}
		value, err := jsonvalue.Typed(settings[key])
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		body.SetAttributeValue(key, value)
	}
	return nil
}

// BlockContents returns a map, or a list of maps, as the contents of blocks. For anything else it returns nil.
func BlockContents(plain any) (contents []map[string]any) {
	items, isList := plain.([]any)
	if !isList {
		items = []any{plain}
	}
	for _, item := range items {
		content, isMap := item.(map[string]any)
		if !isMap {
			return nil
		}
		contents = append(contents, content)
	}
	return contents
}

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// Literal escapes a plain value for a .tf.json file, in which every string and key is a template.
func Literal(plain any) any {
	switch value := plain.(type) {
	case string:
		return templateEscaper.Replace(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = Literal(item)
		}
		return items
	case map[string]any:
		entries := map[string]any{}
		for key, entry := range value {
			entries[templateEscaper.Replace(key)] = Literal(entry)
		}
		return entries
	}
	return plain
}

var templateUnescaper = strings.NewReplacer("$${", "${", "%%{", "%{")

// PlainText gives the text of a template that has nothing to evaluate in it.
func PlainText(template string) (text string, isPlain bool) {
	text = templateUnescaper.Replace(template)
	return text, templateEscaper.Replace(text) == template
}

// IsBackendBlock reports whether a backend setting is written as a block.
func IsBackendBlock(key string) bool {
	_, isBlock := backendBlocks[key]
	return isBlock
}

// BackendBlock is a file that holds a backend block, or for the kind "cloud" that block.
func BackendBlock(kind string, settings map[string]any) ([]byte, error) {
	file := hclwrite.NewEmptyFile()
	terraform := file.Body().AppendNewBlock("terraform", nil).Body()
	block := hclwrite.NewBlock("backend", []string{kind})
	if kind == "cloud" {
		block = hclwrite.NewBlock(kind, nil)
	}
	if err := WriteSettings(terraform.AppendBlock(block).Body(), settings, IsBackendBlock); err != nil {
		return nil, fmt.Errorf("backend: %w", err)
	}
	return file.Bytes(), nil
}

// Backend settings that take an object or a list, which `-backend-config=key=value` reads from a string.
var structuredSettings = []string{
	"assume_role", "assume_role_with_web_identity", "endpoints", "headers",
	"allowed_account_ids", "forbidden_account_ids", "shared_config_files", "shared_credentials_files",
}

// ParseBackendSettings reads those of them that are given as a string.
func ParseBackendSettings(given map[string]any) map[string]any {
	settings := map[string]any{}
	for key, value := range given {
		if text, isText := value.(string); isText && slices.Contains(structuredSettings, key) {
			if parsed, isValid := ParseLiteral(text); isValid {
				value = parsed
			}
		}
		settings[key] = value
	}
	return settings
}

// BackendSettingsFile is the content of a file for `init -backend-config`.
func BackendSettingsFile(settings map[string]any) ([]byte, error) {
	file := hclwrite.NewEmptyFile()
	err := WriteSettings(file.Body(), settings, IsBackendBlock)
	return file.Bytes(), err
}
