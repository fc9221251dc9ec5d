package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/mod/semver"
)

// Operation is one finished change to a resource.
type Operation struct {
	Address string `json:"address"`
	Action  string `json:"action"`
}

// Applied is what an apply did, whether or not it reached its end. Its Run holds readable text.
type Applied struct {
	Run
	// Started is true once Terraform began to change anything.
	Started bool
	Done    []Operation
	// Outputs is the JSON of the outputs, without sensitive values. It is empty if Terraform sent none.
	Outputs string
}

// Apply runs `apply`. It reads Terraform's event stream if version has one; an empty version asks for plain text.
func (p Program) Apply(ctx context.Context, version string, progress func(string), args ...string) (Applied, error) {
	command := []string{"apply", "-input=false", "-auto-approve"}
	if semver.Compare("v"+version, firstEventStream) < 0 {
		run, err := p.Run(ctx, progress, slices.Concat(command, args)...)
		return Applied{Run: run, Started: strings.Contains(run.Stdout, "ing...")}, err
	}

	stream := &eventStream{progress: progress}
	run, err := p.Run(ctx, stream.read, slices.Concat(command, []string{"-json"}, args)...)
	run.Stdout, run.Stderr = stream.messages.String(), stream.errors.String()+run.Stderr
	var failure *Error
	if errors.As(err, &failure) {
		failure.Run = run
	}
	stream.Run = run
	return stream.Applied, err
}

type eventStream struct {
	Applied
	progress         func(string)
	messages, errors strings.Builder
}

func (s *eventStream) read(line string) {
	if !strings.HasPrefix(line, "{") {
		s.messages.WriteString(line + "\n")
		return
	}
	event := gjson.Parse(line)
	message := event.Get(`\@message`).String()
	switch event.Get("type").String() {
	case "version", "planned_change", "resource_drift":
		return
	case "outputs":
		s.Outputs = event.Get("outputs").Raw
		return
	case "diagnostic":
		destination := &s.messages
		if event.Get("diagnostic.severity").String() == "error" {
			destination = &s.errors
		}
		destination.WriteString(describe(message, event.Get("diagnostic")))
		return
	case "apply_start":
		s.Started = true
	case "apply_complete":
		s.Done = append(s.Done, Operation{event.Get("hook.resource.addr").String(), event.Get("hook.action").String()})
	}
	s.messages.WriteString(message + "\n")
	s.progress(message)
}

func describe(message string, diagnostic gjson.Result) string {
	text := message + "\n"
	if address := diagnostic.Get("address"); address.Exists() {
		text += fmt.Sprintf("  with %s\n", address)
	}
	if place := diagnostic.Get("range"); place.Exists() {
		text += fmt.Sprintf("  on %s line %d\n", place.Get("filename"), place.Get("start.line").Int())
	}
	number := diagnostic.Get("snippet.start_line").Int()
	for line := range strings.Lines(diagnostic.Get("snippet.code").String()) {
		text += fmt.Sprintf("%4d: %s\n", number, strings.TrimSuffix(line, "\n"))
		number++
	}
	return text + diagnostic.Get("detail").String() + "\n\n"
}
