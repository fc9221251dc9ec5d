package terraform

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/process"
)

// Operation is one finished change to a resource.
type Operation struct {
	Address string `json:"address"`
	Action  string `json:"action"`
}

// Applied is what an apply did, whether or not it reached its end. Its Run holds readable text.
type Applied struct {
	process.Run
	// Started is true once Terraform began to change anything.
	Started bool
	Done    []Operation
	// Outputs is the JSON of the outputs, without sensitive values. It is empty if Terraform sent none.
	Outputs string
	// Dump is the state that Terraform printed because it could write it nowhere.
	Dump []byte
}

// Apply runs `apply`. It reads the event stream if the release has one, and the zero Release asks for plain text.
func (c CLI) Apply(ctx context.Context, release Release, flags ...string) (Applied, error) {
	command := []string{"apply", "-input=false", "-auto-approve"}
	if !release.AtLeast("0.15.3") {
		return c.applyAsText(ctx, slices.Concat(command, flags))
	}
	args := slices.Concat(command, []string{"-json"}, flags)
	stream := &eventStream{progress: c.Progress}
	run, err := c.start(ctx, stream.read, args...)
	run.Stdout = stream.messages.String()
	run.Stderr = stream.errors.String() + run.Stderr
	stream.Run = run
	c.passOnWarnings(stream.diagnostics)
	return stream.Applied, c.verdict(args, run, err)
}

// A state's JSON starts so.
const stateStart = "{\n  \"version\": 4,"

func (c CLI) applyAsText(ctx context.Context, args []string) (Applied, error) {
	inDump := false
	run, err := c.start(ctx, func(line string) {
		inDump = inDump || line == "{"
		if !inDump {
			c.Progress(line)
		}
	}, args...)
	applied := Applied{Started: strings.Contains(run.Stdout, "ing...")}
	for _, text := range []*string{&run.Stdout, &run.Stderr} {
		if start := strings.Index(*text, stateStart); start >= 0 {
			dump := gjson.Parse((*text)[start:]).Get("@this").Raw
			end := strings.Index(dump, "\n}") + len("\n}")
			applied.Dump = []byte(dump[:end])
			*text = (*text)[:start] + dump[end:]
		}
	}
	applied.Run = run
	c.passOnWarnings(readDiagnostics(run.Stdout))
	return applied, c.verdict(args, run, err)
}

// eventStream reads with gjson, since terraform-json has no types for the events of an apply.
type eventStream struct {
	Applied
	progress         func(string)
	diagnostics      []tfjson.Diagnostic
	messages, errors strings.Builder
	// planned counts the operations that are to come.
	planned int
}

var operationsOf = map[string]int{"create": 1, "read": 1, "update": 1, "delete": 1, "replace": 2}

func (s *eventStream) read(line string) {
	if !strings.HasPrefix(line, "{") {
		s.messages.WriteString(line + "\n")
		return
	}
	event := gjson.Parse(line)
	message := event.Get(`\@message`).String()
	if state := event.Get("state"); state.IsObject() {
		s.Dump = []byte(state.Raw)
		return
	}
	switch event.Get("type").String() {
	case "version", "resource_drift":
		return
	case "planned_change":
		s.planned += operationsOf[event.Get("change.action").String()]
		return
	case "outputs":
		s.Outputs = event.Get("outputs").Raw
		return
	case "diagnostic":
		s.readDiagnostic(event.Get("diagnostic").Raw)
		return
	case "apply_start", "action_start":
		s.Started = true
	case "apply_complete":
		s.Done = append(s.Done, Operation{event.Get("hook.resource.addr").String(), event.Get("hook.action").String()})
	case "action_complete":
		s.Done = append(s.Done, Operation{event.Get("hook.action.addr").String(), "invoke"})
	}
	s.messages.WriteString(message + "\n")
	if event.Get("type").String() == "apply_complete" && len(s.Done) <= s.planned {
		message += fmt.Sprintf(" (%d of %d)", len(s.Done), s.planned)
	}
	s.progress(message)
}

func (s *eventStream) readDiagnostic(encoded string) {
	var diagnostic tfjson.Diagnostic
	_ = json.Unmarshal([]byte(encoded), &diagnostic) // the fields that it can read are enough
	s.diagnostics = append(s.diagnostics, diagnostic)
	if isError(diagnostic) {
		s.errors.WriteString("Error: " + describe(diagnostic))
	} else {
		s.messages.WriteString("Warning: " + describe(diagnostic))
	}
}
