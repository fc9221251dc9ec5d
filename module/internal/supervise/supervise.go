// Package supervise keeps Terraform out of reach of whatever stops Ansible or Jenkins.
//
// The process that Ansible starts is only a front. It starts a starter, which starts the worker and exits.
// So the worker is nobody's descendant, is in a session of its own, and has no Jenkins cookie: no signal meant
// for the build finds it, or the Terraform that it runs. The front holds one end of a pipe, the lifeline.
// However the front is stopped, even by SIGKILL, the lifeline closes and the worker's context ends, once.
package supervise

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// The arguments with which the binary starts itself.
const (
	StarterArg = "--internal-starter"
	WorkerArg  = "--internal-worker"
)

var errInterrupted = errors.New("the run was interrupted")

var jenkinsCookies = []string{"JENKINS_NODE_COOKIE", "JENKINS_SERVER_COOKIE", "HUDSON_COOKIE", "HUDSON_SERVER_COOKIE"}

// OnSignal returns a context that ends at the first request to stop. Later ones are swallowed.
func OnSignal(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		<-signals
		cancel(errInterrupted)
	}()
	return ctx
}

// Delegate has a worker answer request. When ctx ends, it tells the worker to stop, and still waits for the answer.
// The worker writes to stderr, unless that is nil.
func Delegate(ctx context.Context, request []byte, stderr io.Writer) ([]byte, error) {
	workerInput, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer lifeline.Close()
	answers, workerOutput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer answers.Close()

	starter, err := self(StarterArg)
	if err != nil {
		return nil, err
	}
	starter.Stdin = workerInput
	starter.Stdout = workerOutput
	starter.Stderr = stderr
	starter.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(jenkinsCookies, name)
	})
	if err := errors.Join(starter.Run(), workerInput.Close(), workerOutput.Close()); err != nil {
		return nil, fmt.Errorf("starting the worker: %w", err)
	}

	size := binary.BigEndian.AppendUint64(nil, uint64(len(request)))
	if _, err := lifeline.Write(append(size, request...)); err != nil {
		return nil, fmt.Errorf("reaching the worker: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = lifeline.Close() })()
	answer, err := io.ReadAll(answers)
	if err == nil && len(answer) == 0 {
		err = errors.New("the worker was killed before it answered; check the state and its lock before the next run")
	}
	return answer, err
}

// StartWorker is all that the starter does.
func StartWorker() error {
	worker, err := self(WorkerArg)
	if err != nil {
		return err
	}
	worker.Stdin = os.Stdin
	worker.Stdout = os.Stdout
	worker.Stderr = os.Stderr
	return worker.Start()
}

// Work answers the front's request.
func Work(answer func(ctx context.Context, request []byte) []byte) error {
	ctx, cancel := context.WithCancelCause(OnSignal(context.Background()))
	defer cancel(nil)

	lifeline := bufio.NewReader(os.Stdin)
	var size uint64
	if err := binary.Read(lifeline, binary.BigEndian, &size); err != nil {
		return err
	}
	request := make([]byte, size)
	if _, err := io.ReadFull(lifeline, request); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		cancel(errInterrupted)
	}()
	_, err := os.Stdout.Write(answer(ctx, request))
	return err
}

func self(arg string) (*exec.Cmd, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(path, arg)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command, nil
}
