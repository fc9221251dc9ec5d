package ansible

import (
	"encoding/json"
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
	var page struct {
		Documentation struct{ Options Spec } `yaml:"DOCUMENTATION"`
	}
	err := yaml.Unmarshal(documentation, &page)
	return page.Documentation.Options, err
}

// Check does what AnsibleModule does for a Python module: aliases, defaults, coercion and choices.
// Its errors never quote a value that could be a secret.
func (s Spec) Check(given map[string]any) (map[string]any, error) { return s.check(given, "") }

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
			return nil, fmt.Errorf("unsupported option %q%s", prefix+key, suggest.Hint(key, slices.Collect(maps.Keys(canonical))))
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
	for _, name := range slices.Sorted(maps.Keys(s)) {
		switch option := s[name]; {
		case option.Required && (checked[name] == nil || checked[name] == ""):
			return nil, fmt.Errorf("option %q is required", prefix+name)
		case checked[name] == nil && option.Default != nil:
			checked[name] = option.Default
		}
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
		return nil, wrongType(name, "true or false", value)
	case "int":
		if number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text), ".0")); err == nil {
			return number, nil
		}
		return nil, wrongType(name, "a whole number", value)
	case "path":
		text = expandPath(text)
	}
	if !isScalar {
		return nil, wrongType(name, "a string", value)
	}
	if len(o.Choices) > 0 && !slices.Contains(o.Choices, text) {
		return nil, fmt.Errorf("option %q cannot be %q%s", name, text, suggest.Hint(text, o.Choices))
	}
	return text, nil
}

func (o Option) coerceList(value any, name string) (any, error) {
	var items []any
	switch value := value.(type) {
	case []any:
		items = value
	case map[string]any:
		return nil, wrongType(name, "a list", value)
	case string:
		for item := range strings.SplitSeq(value, ",") {
			if item = strings.TrimSpace(item); item != "" {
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
		if coerced[i], err = element.coerce(item, fmt.Sprintf("%s[%d]", name, i)); err != nil {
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
		return nil, wrongType(name, "a dictionary", value)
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
		entries[pair[1]], text = value, text[len(pair[0]):]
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

func wrongType(name, wanted string, value any) error {
	kind := "null"
	switch value.(type) {
	case string:
		kind = "the string given"
	case bool:
		kind = "a boolean"
	case json.Number:
		kind = "the number given"
	case []any:
		kind = "a list"
	case map[string]any:
		kind = "a dictionary"
	}
	return fmt.Errorf("option %q must be %s, not %s", name, wanted, kind)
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
