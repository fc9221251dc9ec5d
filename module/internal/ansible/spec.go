package ansible

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/suggest"
)

// Spec is the options of a module, as its documentation declares them.
type Spec map[string]Option

// Option is one entry of a Spec.
type Option struct {
	Type       string
	Elements   string
	Required   bool
	Default    any
	Choices    []string
	Aliases    []string
	Suboptions Spec
}

// ParseSpec reads the options from a module's documentation file.
func ParseSpec(documentation []byte) (Spec, error) {
	_, text, _ := bytes.Cut(documentation, []byte(`DOCUMENTATION = r"""`))
	text, _, _ = bytes.Cut(text, []byte(`"""`))
	var page struct{ Options Spec }
	err := yaml.Unmarshal(text, &page)
	return page.Options, err
}

// Check does what AnsibleModule does for a Python module: aliases, defaults, coercion and choices.
// Its errors start with Ansible's own words, which playbooks match on, and never quote a value that could be a secret.
func (s Spec) Check(module string, given map[string]any) (map[string]any, error) {
	checked, err := s.check(given, "")
	if unknown, isUnknown := errors.AsType[unsupported](err); isUnknown {
		err = fmt.Errorf( //nolint:staticcheck // Ansible's words
			"Unsupported parameters for (tfgate.terraform.%s) module: %s. Supported parameters include: %s.\n%w",
			module,
			unknown.name,
			strings.Join(unknown.known, ", "),
			err,
		)
	}
	return checked, err
}

type unsupported struct {
	name, hint string
	known      []string
}

func (u unsupported) Error() string { return fmt.Sprintf("unsupported option %q%s", u.name, u.hint) }

// foundIn is how Ansible says that an option lies within another.
func foundIn(prefix string) string {
	if prefix == "" {
		return ""
	}
	parent, _, _ := strings.Cut(strings.TrimSuffix(prefix, "."), "[")
	return " found in " + parent
}

func (s Spec) check(given map[string]any, prefix string) (map[string]any, error) {
	canonical := map[string]string{}
	for name, option := range s {
		for _, spelling := range append([]string{name}, option.Aliases...) {
			canonical[spelling] = name
		}
	}
	checked := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		name, isKnown := canonical[key]
		switch {
		case !isKnown:
			known := slices.Sorted(maps.Keys(canonical))
			return nil, unsupported{prefix + key, suggest.Hint(key, known), known}
		case given[key] == nil:
			continue
		case checked[name] != nil:
			return nil, fmt.Errorf("option %q is given twice, once by an alias", prefix+name)
		}
		value, err := s[name].coerce(given[key], prefix+name)
		if err != nil {
			return nil, err
		}
		checked[name] = value
	}
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		switch option := s[name]; {
		case option.Required && (checked[name] == nil || checked[name] == ""):
			missing = append(missing, name)
		case checked[name] == nil && option.Default != nil:
			checked[name] = option.Default
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("missing required arguments: %s%s", strings.Join(missing, ", "), foundIn(prefix))
	}
	return checked, nil
}

func (o Option) coerce(value any, name string) (any, error) {
	switch o.Type {
	case "raw":
		return value, nil
	case "list":
		return o.coerceList(value, name)
	case "dict":
		return o.coerceDict(value, name)
	}

	text, isScalar := scalarText(value)
	switch o.Type {
	case "bool":
		if truth, isBool := booleans[strings.ToLower(strings.TrimSpace(text))]; isBool {
			return truth, nil
		}
		return nil, wrongType(name, "bool", value)
	case "int":
		if number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text), ".0")); err == nil {
			return number, nil
		}
		return nil, wrongType(name, "int", value)
	case "path":
		text = expandPath(text)
	}
	if !isScalar {
		return nil, wrongType(name, "str", value)
	}
	if len(o.Choices) > 0 && !slices.Contains(o.Choices, text) {
		return nil, fmt.Errorf(
			"value of %s must be one of: %s, got: %s\noption %[1]q cannot be %[3]q%[4]s",
			name,
			strings.Join(o.Choices, ", "),
			text,
			suggest.Hint(text, o.Choices),
		)
	}
	return text, nil
}

func (o Option) coerceList(value any, name string) (any, error) {
	var items []any
	switch value := value.(type) {
	case []any:
		items = value
	case map[string]any:
		return nil, wrongType(name, "list", value)
	case string:
		for item := range strings.SplitSeq(value, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, item)
			}
		}
	default:
		items = []any{value}
	}
	element := Option{Type: o.Elements, Choices: o.Choices, Suboptions: o.Suboptions}
	coerced := make([]any, len(items))
	for i, item := range items {
		var err error
		coerced[i], err = element.coerce(item, fmt.Sprintf("%s[%d]", name, i))
		if err != nil {
			return nil, err
		}
	}
	return coerced, nil
}

var keyValue = regexp.MustCompile(`^([\w.-]+)=("[^"]*"|'[^']*'|[^\s,"']*)(?:[\s,]+|$)`)

func (o Option) coerceDict(value any, name string) (any, error) {
	entries, isMap := value.(map[string]any)
	if text, isText := value.(string); isText {
		entries, isMap = parseDict(strings.TrimSpace(text))
	}
	if !isMap {
		return nil, wrongType(name, "dict", value)
	}
	if o.Suboptions == nil {
		return entries, nil
	}
	return o.Suboptions.check(entries, name+".")
}

// parseDict reads the two string forms that Ansible takes for a dictionary: JSON, and key=value pairs.
func parseDict(text string) (entries map[string]any, isValid bool) {
	if strings.HasPrefix(text, "{") {
		return entries, jsonvalue.Decode([]byte(text), &entries) == nil
	}
	entries = map[string]any{}
	for text != "" {
		pair := keyValue.FindStringSubmatch(text)
		if pair == nil {
			return nil, false
		}
		value := pair[2]
		if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, `'`) {
			value = value[1 : len(value)-1]
		}
		entries[pair[1]] = value
		text = text[len(pair[0]):]
	}
	return entries, true
}

var booleans = map[string]bool{
	"true": true, "yes": true, "on": true, "y": true, "t": true, "1": true,
	"false": false, "no": false, "off": false, "n": false, "f": false, "0": false,
}

func scalarText(value any) (text string, isScalar bool) {
	switch value.(type) {
	case string, bool, json.Number:
		return fmt.Sprint(value), true
	}
	return "", false
}

// typeNames has each of Python's types as it is asked for, and as it was given.
var typeNames = map[string][2]string{
	"bool": {
		"true or false",
		"a boolean",
	},
	"int":      {"a whole number", "the number given"},
	"str":      {"a string", "the string given"},
	"list":     {"a list", "a list"},
	"dict":     {"a dictionary", "a dictionary"},
	"NoneType": {"", "null"},
}

func wrongType(name, wanted string, value any) error {
	given := "NoneType"
	switch value.(type) {
	case string:
		given = "str"
	case bool:
		given = "bool"
	case json.Number:
		given = "int"
	case []any:
		given = "list"
	case map[string]any:
		given = "dict"
	}
	return fmt.Errorf(
		"argument '%s' is of type %s and we were unable to convert to %s: option %[1]q must be %[4]s, not %[5]s",
		name,
		given,
		wanted,
		typeNames[wanted][0],
		typeNames[given][1],
	)
}

var environmentReference = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// expandPath follows Python's expandvars and expanduser, which leave an unset variable as it is.
func expandPath(path string) string {
	path = environmentReference.ReplaceAllStringFunc(path, func(reference string) string {
		if value, isSet := os.LookupEnv(strings.Trim(reference, "${}")); isSet {
			return value
		}
		return reference
	})
	first, _, _ := strings.Cut(path, "/")
	name, isHome := strings.CutPrefix(first, "~")
	if !isHome {
		return path
	}
	if home, err := os.UserHomeDir(); err == nil && name == "" {
		return home + path[len(first):]
	}
	if account, err := user.Lookup(name); err == nil {
		return account.HomeDir + path[len(first):]
	}
	return path
}
