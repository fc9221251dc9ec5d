// Package process starts programs and stops them gently. No other package below the adapters starts one.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// How long a finished program's children may keep its output open.
const pipeGrace = 5 * time.Second

// Program is an executable with the folder and the environment that it runs in.
type Program struct {
	Path string
	Dir  string
	Env  Env
	// Stop asks a running program, by its id, to stop. By default that is Interrupt.
	Stop func(id int)
}

// Interrupt sends one SIGINT to the program alone.
func Interrupt(id int) { _ = syscall.Kill(id, syscall.SIGINT) }

// Terminate sends one SIGTERM to the program alone.
func Terminate(id int) { _ = syscall.Kill(id, syscall.SIGTERM) }

// InterruptAll does what Ctrl-C does: one SIGINT to the program and to all that it started. A shell passes on none.
func InterruptAll(id int) { Interrupt(-id) }

// Run is the record of one process.
type Run struct {
	Command        string
	Stdout, Stderr string
	Code           int
}

// Error is a process that failed or was stopped.
type Error struct {
	Run
	Activity string
	// Stopped is why we stopped the process, if we did.
	Stopped error
	// Detail takes the place of Stderr in the message, if it is set.
	Detail string
}

func (e *Error) Error() string {
	detail := strings.TrimSpace(cmp.Or(e.Detail, e.Stderr))
	if e.Stopped != nil {
		return strings.TrimSpace(fmt.Sprintf("%s was stopped: %v\n%s", e.Activity, e.Stopped, detail))
	}
	return fmt.Sprintf("%s failed: %s", e.Activity, cmp.Or(detail, fmt.Sprint("exit status ", e.Code)))
}

// With returns the program with further environment variables. An empty one is unset.
func (p Program) With(entries ...string) Program {
	p.Env = p.Env.With(entries...)
	return p
}

// Activity names a run in messages.
func (p Program) Activity(args ...string) string {
	return strings.Join(append([]string{filepath.Base(p.Path)}, args[:min(1, len(args))]...), " ")
}

// Run runs the program to its end, and hands each line of its output to onLine, if there is one.
//
// When ctx ends, the process is asked once to stop, and gets all the time that it needs:
// a second signal or a kill would make Terraform exit without saving its state.
func (p Program) Run(ctx context.Context, onLine func(string), args ...string) (Run, error) {
	activity := p.Activity(args...)
	run := Run{Command: strings.Join(append([]string{p.Path}, args...), " ")}
	if ctx.Err() != nil {
		return run, fmt.Errorf("%s was not started: %w", activity, context.Cause(ctx))
	}
	command := exec.Command(p.Path, args...)
	command.Dir = p.Dir
	command.Env = p.Env.With("PWD=" + p.Dir).List()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout := &lineWriter{onLine: onLine}
	stderr := &strings.Builder{}
	output, err := start(command, stdout, stderr)
	if err != nil {
		return run, fmt.Errorf("starting %s: %w", activity, err)
	}

	stop := p.Stop
	if stop == nil {
		stop = Interrupt
	}
	asked := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(asked)
		stop(command.Process.Pid)
	})
	_ = command.Wait() // the exit code says all that we need
	var stopped error
	if !disarm() {
		<-asked
		stopped = context.Cause(ctx)
		// A wrapper that the signal killed has passed on nothing, and its child is still at work.
		if !command.ProcessState.Exited() {
			InterruptAll(command.Process.Pid)
			output.wait(orphanGrace)
		}
		// An interrupted provisioner leaves its children running.
		Terminate(-command.Process.Pid)
	}
	output.close()

	run.Stdout = stdout.text.String()
	run.Stderr = stderr.String()
	run.Code = command.ProcessState.ExitCode()
	// A shell, and Terraform 0.13, can end well without having finished.
	if run.Code != 0 || stopped != nil {
		return run, &Error{Run: run, Activity: activity, Stopped: stopped}
	}
	return run, nil
}

// The child of a killed wrapper gets this long to save its state.
const orphanGrace = time.Hour

// pipes copies a process's output, until every process that shares them has ended.
type pipes struct {
	readers []*os.File
	copied  chan struct{}
}

func start(command *exec.Cmd, stdout, stderr io.Writer) (*pipes, error) {
	outReader, outWriter, outErr := os.Pipe()
	errReader, errWriter, errErr := os.Pipe()
	defer outWriter.Close()
	defer errWriter.Close()
	command.Stdout = outWriter
	command.Stderr = errWriter
	err := errors.Join(outErr, errErr)
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		_, _ = outReader.Close(), errReader.Close()
		return nil, err
	}
	p := &pipes{readers: []*os.File{outReader, errReader}, copied: make(chan struct{})}
	go func() {
		var copying sync.WaitGroup
		copying.Go(func() { _, _ = io.Copy(stderr, errReader) })
		_, _ = io.Copy(stdout, outReader) // it fails only when we close it
		copying.Wait()
		close(p.copied)
	}()
	return p, nil
}

func (p *pipes) wait(limit time.Duration) {
	select {
	case <-p.copied:
	case <-time.After(limit):
	}
}

func (p *pipes) close() {
	p.wait(pipeGrace)
	for _, reader := range p.readers {
		_ = reader.Close()
	}
	<-p.copied
}

// Find resolves a program's name by the environment's PATH, to an absolute path.
func Find(name string, env Env) (string, error) {
	if !strings.Contains(name, "/") {
		for _, dir := range filepath.SplitList(env["PATH"]) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
				return path, nil
			}
		}
		return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes one word of a shell command from any text.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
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
