package ansible

import (
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// Result is what a task registers.
type Result map[string]any

// Answer completes a module's result with its error, warnings and invocation, masks it, and encodes it.
func (c *Call) Answer(result Result, err error) []byte {
	if result == nil {
		result = Result{"changed": false}
	}
	if err != nil {
		result["failed"] = true
		result["msg"] = err.Error()
	}
	if warnings := c.Warnings(); warnings != nil {
		result["warnings"] = warnings
	}
	result["invocation"] = map[string]any{"module_args": c.invocation()}
	masked, err := mask(result, c.Secrets)
	if err != nil {
		return Failure(fmt.Errorf("encoding the result: %w", err))
	}
	return encode(masked)
}

// Options whose values are never echoed: a task can fail before it learns which of them are secret.
var privateOptions = map[string]bool{
	"variables": true, "backend_config": true, "output_stubs": true, "extra_args": true, "binary_data": true,
	"worker_options": true,
}

func (c *Call) invocation() map[string]any {
	echoed := map[string]any{}
	for name, value := range c.options {
		echoed[name] = value
		if privateOptions[name] {
			echoed[name] = jsonvalue.MapLeaves(value, func(any) any { return secret.Mask })
		}
	}
	return echoed
}

// Failure is the answer to a call that could not be read or run.
func Failure(err error) []byte {
	return encode(Result{"changed": false, "failed": true, "msg": err.Error()})
}

func encode(result Result) []byte {
	var encoded asciiJSON
	if err := json.NewEncoder(&encoded).Encode(result); err != nil {
		return Failure(fmt.Errorf("encoding the result: %w", err))
	}
	return encoded
}

// asciiJSON escapes all other characters, because Ansible splits a module's output at some, such as U+0085.
type asciiJSON []byte

// Write takes a whole value, as an Encoder gives it.
func (a *asciiJSON) Write(encoded []byte) (int, error) {
	ascii := slices.Grow(*a, len(encoded))
	for _, character := range string(encoded) {
		if character < utf8.RuneSelf {
			ascii = append(ascii, byte(character))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, character) {
			ascii = fmt.Appendf(ascii, `\u%04x`, unit)
		}
	}
	*a = ascii
	return len(encoded), nil
}
