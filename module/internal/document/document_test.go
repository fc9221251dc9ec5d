package document

import (
	"encoding/json"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Each text gives this JSON, or an error with these words.
var yamlTexts = map[string]string{
	`{"a": ".\/b\\/", "e": "\ud83d\ude00"}`: `{"a":"./b\\/","e":"😀"}`,
	`a: '.\/b'`:                             `{"a":".\\/b"}`,
	"a: 1.10\nb: 012\nc: no\nd: ~":          `{"a":1.10,"b":"012","c":"no","d":null}`,
	"x: &x {a: 1, b: 1}\ny: {<<: *x, b: 2}": `{"x":{"a":1,"b":1},"y":{"a":1,"b":2}}`,
	"a: {{ name }}":                         `{"a":"{{ name }}"}`,
	"a: 1\na: 2":                            `f:2: key "a" is given twice`,
	"a: 1\n---\nb: 2":                       "f:3: a second YAML document",
	"a: !vault x":                           "f:1: tag !vault is not supported",
	"a: &a [*a]":                            "limit of 100 levels",
	"a: 1\n# caf\xe9":                       "f:2: this line is not UTF-8",
	"- a":                                   "must be a map",
	"":                                      "f is empty",
}

var hclTexts = map[string]string{
	"terraform {\n a \"b\" { c = [1] }\n d = { e = true }\n}": `{"terraform":{"a":{"b":{"c":[1]}},"d":{"e":true}}}`,
	"terraform {\n a = b\n}":                                  "f:2: a must be a constant",
	"terraform {\n a = 1/0\n}":                                `{"terraform":{"a":null}}`,
	"terraform {\n a = " + strings.Repeat("[", 200):           "f:2: values nest deeper than the limit of 100 levels",
	"terraform {\n a = " + strings.Repeat("-", 6000) + "1\n}": "f:2: an expression is over the limit",
}

func encoded(n *Node) string {
	text, _ := json.Marshal(n.Plain())
	return string(text)
}

func TestParse(t *testing.T) {
	for _, texts := range []map[string]string{yamlTexts, hclTexts} {
		for text, want := range texts {
			if top, err := Parse("f", []byte(text)); err == nil && encoded(top) != want ||
				err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%.60q gave %s, %v", text, encoded(top), err)
			}
		}
	}
}

func TestMerge(t *testing.T) {
	for _, c := range [][3]string{
		{"a: {b: 1, c: [1]}", "a: {c: [2]}", `{"a":{"b":1,"c":[2]}}`},
		{"a: {b: 1}", "a:", `{"a":{"b":1}}`},
		{"a: 1", "a:", `{"a":null}`},
	} {
		under, _ := Parse("f", []byte(c[0]))
		over, _ := Parse("f", []byte(c[1]))
		if before, got := encoded(under), encoded(Merge(under, over)); got != c[2] || encoded(under) != before {
			t.Errorf("%q gave %s", c, got)
		}
	}
}

// An error names the file, and what is read gives the same values when `convert` writes it out and it is read again.
func fuzzReader(f *testing.F, file string, seeds map[string]string) {
	for seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		top, err := Parse(file, []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), file) {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		written, err := yaml.Marshal(top)
		// The YAML library cannot write every text so that it reads it again.
		if err != nil || strings.Contains(string(written), "!!binary") || strings.Contains(string(written), "<<") ||
			hclStart.Match(written) {
			return
		}
		if again, err := Parse("again.yml", written); err != nil || encoded(again) != encoded(top) {
			t.Fatalf("%s came back as %s, %v", encoded(top), encoded(again), err)
		}
	})
}

func FuzzYAML(f *testing.F) { fuzzReader(f, "f.yml", yamlTexts) }
func FuzzHCL(f *testing.F)  { fuzzReader(f, "f.hcl", hclTexts) }
