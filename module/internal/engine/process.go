// Package engine runs Terraform, OpenTofu and other programs, and is the only package that starts them.
package engine

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// How long a finished program's children may keep its output open.
const pipeGrace = 5 * time.Second

// Program is an executable with the folder and extra environment that it runs in.
type Program struct {
	Path string
	Dir  string
	Env  []string
}

// Run is the record of one process.
type Run struct {
	Command        string
	Stdout, Stderr string
	Code           int
}

// With returns the program with further environment variables. An empty one is unset.
func (p Program) With(env ...string) Program {
	p.Env = slices.Concat(p.Env, env)
	return p
}

func (p Program) environment(env []string) []string {
	for _, entry := range p.Env {
		if name, value, _ := strings.Cut(entry, "="); value == "" {
			env = slices.DeleteFunc(env, func(other string) bool { return strings.HasPrefix(other, name+"=") })
		} else {
			env = append(env, entry)
		}
	}
	return env
}

// Run runs the program to its end, and hands each line of its output to onLine, if there is one.
//
// When ctx ends, the process gets one interrupt and all the time that it needs:
// a second signal or a kill would make Terraform exit without saving its state.
func (p Program) Run(ctx context.Context, onLine func(string), args ...string) (Run, error) {
	activity := filepath.Base(p.Path)
	if len(args) > 0 {
		activity += " " + args[0]
	}
	run := Run{Command: strings.Join(append([]string{p.Path}, args...), " ")}
	if ctx.Err() != nil {
		return run, fmt.Errorf("%s was not started: %w", activity, context.Cause(ctx))
	}

	stdout, stderr := &lineWriter{onLine: onLine}, &strings.Builder{}
	command := exec.Command(p.Path, args...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = p.Dir, stdout, stderr, pipeGrace
	command.Env = p.environment(command.Environ())
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return run, fmt.Errorf("starting %s: %w", activity, err)
	}
	disarm := context.AfterFunc(ctx, func() { _ = command.Process.Signal(os.Interrupt) })
	_ = command.Wait() // the exit code says all that we need
	var stopped error
	if !disarm() {
		stopped = context.Cause(ctx)
		// An interrupted provisioner leaves its children running.
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGTERM)
	}

	run.Stdout, run.Stderr, run.Code = stdout.text.String(), stderr.String(), command.ProcessState.ExitCode()
	if run.Code != 0 {
		return run, &Error{Run: run, Activity: activity, Stopped: stopped, args: args}
	}
	return run, nil
}

// WithTimeout bounds one phase. Zero means no bound.
func WithTimeout(ctx context.Context, phase string, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("the %s timeout of %s ran out", phase, limit))
}

type lineWriter struct {
	onLine    func(string)
	text      strings.Builder
	lineStart int
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.text.Write(data)
	if w.onLine != nil && bytes.ContainsRune(data, '\n') {
		for line := range strings.Lines(w.text.String()[w.lineStart:]) {
			if text, whole := strings.CutSuffix(line, "\n"); whole {
				w.lineStart += len(line)
				w.onLine(text)
			}
		}
	}
	return len(data), nil
}
