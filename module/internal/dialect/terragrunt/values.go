package terragrunt

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// machineGap stands where the two mirrors differ.
const machineGap = "@@gap machine@@"

var (
	envMarker  = regexp.MustCompile(`@@env ([\w+/=]+)@@`)
	gapMarker  = regexp.MustCompile(`@@gap (\d+|machine)@@`)
	wireMarker = regexp.MustCompile(`@@wire (\d+)@@`)
	anyMarker  = regexp.MustCompile(`@@(env|gap|wire) `)
)

// gap is a value that a person must fill in. It says where the value came from.
type gap string

// lookUps is a text with the markers of get_env in it.
type lookUps string

// explained says what each marker in a text stands for.
func (m markers) explained(text string) string {
	text = envMarker.ReplaceAllStringFunc(
		text,
		func(marker string) string { return "get_env(" + argumentsOf(marker)[0] + ")" },
	)
	return gapMarker.ReplaceAllStringFunc(text, m.causeOf)
}

func (m markers) causeOf(marker string) string {
	number, err := strconv.Atoi(gapMarker.FindStringSubmatch(marker)[1])
	if err != nil || number >= len(m.gaps) {
		return "a value that depends on this machine"
	}
	return m.gaps[number]
}

func (m markers) wireIn(text string) *wire {
	if match := wireMarker.FindStringSubmatch(text); match != nil {
		if number, _ := strconv.Atoi(match[1]); number < len(m.wires) {
			return &m.wires[number]
		}
	}
	return nil
}

// argumentsOf gives the name in a marker of get_env, and its default if it has one.
func argumentsOf(marker string) []string {
	decoded, _ := base64.StdEncoding.DecodeString(envMarker.FindStringSubmatch(marker)[1]) // Terragrunt has encoded it
	var arguments []any
	_ = jsonvalue.Decode(decoded, &arguments) // likewise
	texts := []string{}
	for _, argument := range arguments {
		texts = append(texts, fmt.Sprint(argument))
	}
	if len(texts) == 0 {
		return []string{""}
	}
	return texts
}

// Jinja reads these between quotes as they are.
var safeInJinja = regexp.MustCompile(`^[\w !#$%&()*+,./:;<=>?@^|~\[\]-]*$`)

// carried gives a value for the file, with a look-up or a gap for each marker. what names the value.
func (c *conversion) carried(value any, what string) any {
	return jsonvalue.MapLeaves(value, func(leaf any) any {
		text, _ := leaf.(string)
		if found := c.markers.wireIn(text); found != nil {
			c.refuse(
				found.file.place(found.at),
				"%s takes a dependency's output, and only an input can; make it a variable of the module",
				what,
			)
		}
		if marker := gapMarker.FindString(text); marker != "" {
			return gap(c.markers.explained(text))
		}
		markers := envMarker.FindAllString(text, -1)
		isUnsafe := func(marker string) bool { return !safeInJinja.MatchString(strings.Join(argumentsOf(marker), "")) }
		if slices.ContainsFunc(markers, isUnsafe) {
			return gap(c.markers.explained(text))
		}
		if markers != nil {
			return lookUps(text)
		}
		return leaf
	})
}

// isFixed refuses a marker in what the conversion itself must know.
func (c *conversion) isFixed(value any, place, what string) bool {
	encoded, _ := json.Marshal(value) // it came from JSON
	if !anyMarker.Match(encoded) {
		return true
	}
	c.refuse(
		place,
		"%s is not fixed, but comes from %s; write it out",
		what,
		wireMarker.ReplaceAllString(c.markers.explained(string(encoded)), "a dependency"),
	)
	return false
}

func hasWire(value any) bool {
	encoded, _ := json.Marshal(value) // it came from JSON
	return wireMarker.Match(encoded)
}

// wiring is the expression of one input. Until the units have their names, it has a marker in the place of each.
type wiring struct {
	c    *conversion
	unit *unit
	name string
	// hasGap is set once a part is found that cannot be frozen.
	hasGap string
}

var stackMarker = regexp.MustCompile(`@@stack (\d+)@@`)

// of writes a value as HCL, with each wire in its place.
func (w *wiring) of(value any) string {
	var parts []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, w.of(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if found := w.c.markers.wireIn(key); found != nil {
				return w.ofWire(found, value, key)
			}
			name := key
			if !hclsyntax.ValidIdentifier(key) || slices.Contains([]string{"for", "null", "true", "false"}, key) {
				name = w.of(key)
			}
			parts = append(parts, name+" = "+w.of(value[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case string:
		if anyMarker.MatchString(value) {
			w.hasGap = w.c.markers.explained(value)
		}
	}
	typed, _ := jsonvalue.Typed(value) // it came from JSON
	return string(hclwrite.TokensForValue(typed).Bytes())
}

func (w *wiring) ofWire(found *wire, marker map[string]any, key string) string {
	holes, _ := marker[key].([]any)
	problem := found.problem
	if problem == "" && (len(marker) > 1 || len(holes) != len(found.holes)) {
		problem = "a deep merge joins it with another value; write the whole value in one place"
	}
	if problem != "" {
		w.c.refuse(found.file.place(found.at), "input %s: %s", w.name, problem)
		return ""
	}
	var edits []edit
	for i, at := range found.holes {
		edits = append(edits, found.filled(at, holes[i], w.of(holes[i])))
	}
	for _, at := range found.dependencies {
		name := strings.Trim(strings.TrimPrefix(found.file.text(at), "dependency"), `.["] `)
		edits = append(edits, edit{at, w.c.stackFor(w.unit, name, found.file.place(at))})
	}
	text := found.file.edited(found.at, edits)
	if strings.Contains(text, "<<") {
		text += "\n" // a heredoc ends with its line
	}
	return text
}

var plainText = regexp.MustCompile(`^[\w ./:,=+-]+$`)

// filled puts a plain text straight into a template, as a person would.
func (w *wire) filled(at hcl.Range, value any, literal string) edit {
	around := at
	around.Start.Byte = max(0, at.Start.Byte-len("${"))
	around.End.Byte = min(len(w.file.content), at.End.Byte+len("}"))
	if text, _ := value.(string); plainText.MatchString(text) && w.file.text(around) == "${"+w.file.text(at)+"}" {
		return edit{around, text}
	}
	return edit{at, literal}
}
