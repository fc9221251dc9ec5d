package gitops

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/process"
)

const hookTimeout = 10 * time.Minute

// tell runs the result's hook, and pushes the metrics. What goes wrong here is a note.
func (r run) tell(ctx context.Context, outcome Outcome) (notes []string) {
	note := func(what string, err error) {
		if err != nil {
			notes = append(notes, what+" failed: "+err.Error())
		}
	}
	hook := r.settings.Hooks[outcome.Result]
	name := "The " + outcome.Result + " hook"
	if len(hook.Command) > 0 {
		note(name, r.runCommand(ctx, hook.Command, outcome.Result))
	}
	if r.settings.Metrics != nil {
		note("The push of metrics", r.pushMetrics(ctx, outcome, time.Now()))
	}
	if hook.URL != "" {
		note(name, callHook(ctx, hook))
	}
	return notes
}

func (r run) runCommand(ctx context.Context, command []string, result string) error {
	ctx, cancel := process.WithTimeout(ctx, "hook", hookTimeout)
	defer cancel()
	program := process.Program{
		Path: command[0],
		Dir:  r.settings.HooksDir,
		Env:  r.app.Env.With("TFGATE_RESULT=" + result),
		Stop: process.InterruptAll,
	}
	_, err := program.Run(ctx, nil, command[1:]...)
	if failure, failed := errors.AsType[*process.Error](err); failed {
		failure.Activity = command[0] // an argument may be a token
	}
	return err
}

func callHook(ctx context.Context, hook deployment.Hook) error {
	c, err := newClient(deployment.Auth{}, requestTimeout)
	if err != nil {
		return err
	}
	_, err = c.send(ctx, hook.Method, hook.URL, nil, func(*http.Request) {})
	if _, isAnswered := errors.AsType[badStatus](err); isAnswered && hook.AnyStatus {
		return nil
	}
	return err
}
