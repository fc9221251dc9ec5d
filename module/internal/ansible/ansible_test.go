package ansible

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/secret"
)

const documentation = `
DOCUMENTATION = r"""
  options:
    path: {type: path}
    flag: {type: bool, default: true}
    count: {type: int}
    files: {type: list, elements: str, aliases: [file]}
    variables: {type: dict}
    rules: {type: list, elements: dict, suboptions: {name: {type: str, required: true}}}
"""
`

func checked(arguments string) (*Call, error) {
	spec, err := ParseSpec([]byte(documentation))
	if err != nil {
		return nil, err
	}
	call, err := Parse([]byte(arguments))
	if err != nil {
		return nil, err
	}
	return call, call.Check(spec)
}

var accepted = map[string]string{
	`{"_ansible_new": 1, "count": null}`:         `{"flag":true}`,
	`{"flag": "No", "count": " 7"}`:              `{"count":7,"flag":false}`,
	`{"flag": 0, "count": 7.0}`:                  `{"count":7,"flag":false}`,
	`{"file": "a, b"}`:                           `{"files":["a","b"],"flag":true}`,
	`{"path": "~/$PLACE/${PLACE}/$NOT_SET"}`:     `{"flag":true,"path":"/home/x/here/here/$NOT_SET"}`,
	`{"variables": "a=1 b='x y', c="}`:           `{"flag":true,"variables":{"a":"1","b":"x y","c":""}}`,
	`{"variables": "{\"a\": [1]}"}`:              `{"flag":true,"variables":{"a":[1]}}`,
	`{"variables": {"a": 11805916207174113034}}`: `{"flag":true,"variables":{"a":11805916207174113034}}`,
	`{"variables": {"a": "$PLACE"}}`:             `{"flag":true,"variables":{"a":"$PLACE"}}`,
}

var refused = map[string]string{
	`{"count": 1.5}`:                `"count" must be a whole number`,
	`{"path": ["hunter2"]}`:         `"path" must be a string, not a list`,
	`{"variables": "hunter2"}`:      `"variables" must be a dictionary`,
	`{"files": ["a"], "file": "b"}`: `"files" is given twice`,
	`{"files": [null]}`:             `"files[0]" must be a string, not null`,
	`{"rules": [{"nmae": "a"}]}`:    `"rules[0].nmae"; did you mean "name"?`,
	`{"rules": [{}]}`:               `missing required arguments: name found in rules`,
	`null`:                          "not a JSON object",
	`{"a":`:                         "not the JSON object",

	`{"variables":` + strings.Repeat("[", DeepestNesting): "limit of 100 levels",
}

func TestCoercion(t *testing.T) {
	t.Setenv("HOME", "/home/x")
	t.Setenv("PLACE", "here")
	for arguments, want := range accepted {
		call, err := checked(arguments)
		if err != nil {
			t.Fatal(arguments, err)
		}
		if got, _ := json.Marshal(call.options); string(got) != want {
			t.Errorf("%s gave %s", arguments, got)
		}
	}
}

func TestRefusalsNameTheOptionAndNotTheValue(t *testing.T) {
	for arguments, want := range refused {
		if _, err := checked(arguments); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", arguments, err)
		}
	}
	if _, err := Parse(make([]byte, LargestArguments+1)); err == nil ||
		!strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Error(err)
	}
}

func FuzzArguments(f *testing.F) {
	for _, seeds := range []map[string]string{accepted, refused} {
		for seed := range seeds {
			f.Add(seed)
		}
	}
	f.Add("{\"path\": \"\u0085😀\"}")
	f.Fuzz(func(t *testing.T, arguments string) {
		call, err := checked(arguments)
		answer := Failure(errors.Join(err, errors.New(arguments)))
		if call != nil {
			answer = call.Answer(nil, err)
		}
		if !json.Valid(answer) || strings.ContainsFunc(string(answer), func(r rune) bool { return r > 127 }) {
			t.Fatalf("no ASCII JSON: %s", answer)
		}
	})
}

func TestANewFieldIsMaskedAndAnOutputStaysUsable(t *testing.T) {
	call, _ := Parse([]byte(`{"_tfgate_secrets": {"values": ["HUSH-vault"]}}`))
	outputs := map[string]any{
		"pin": map[string]any{"value": 7, "sensitive": true},
		"dsn": map[string]any{"value": "HUSH-vault"},
	}
	answer := gjson.ParseBytes(call.Answer(Result{
		"new":    []any{map[string]string{`a["HUSH-vault"]`: "is HUSH-vault"}},
		"stacks": map[string]any{"a": map[string]any{"outputs": outputs, "msg": "HUSH-vault"}},
	}, nil))
	for path, want := range map[string]string{
		"stacks.a.outputs.pin.value":              "7",
		"stacks.a.outputs.dsn.value":              "HUSH-vault",
		"stacks.a.msg":                            secret.Mask,
		"tfgate_shown.stacks.a.outputs.pin.value": secret.Mask,
		"tfgate_shown.new":                        "",
	} {
		if got := answer.Get(path).String(); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	if strings.Count(answer.Raw, "HUSH") != 1 {
		t.Errorf("it shows elsewhere: %s", answer.Raw)
	}
}
