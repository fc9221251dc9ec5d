package process

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Attach runs the program on our own terminal, and returns its exit code.
// It hears Ctrl-C from the terminal, so we pass on only SIGTERM, and that once.
func (p Program) Attach(args ...string) (int, error) {
	command := exec.Command(p.Path, args...)
	command.Dir = p.Dir
	command.Env = p.Env.With("PWD=" + p.Dir).List()
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	defer close(terminated)
	defer signal.Stop(terminated)
	if err := command.Start(); err != nil {
		return 0, fmt.Errorf("starting %s: %w", p.Activity(args...), err)
	}
	go func() {
		if _, isSignal := <-terminated; isSignal {
			_ = command.Process.Signal(syscall.SIGTERM) // it may have ended
		}
	}()
	_ = command.Wait() // the exit code says all that we need
	if !command.ProcessState.Exited() {
		return 0, fmt.Errorf("%s ended with %s", p.Activity(args...), command.ProcessState)
	}
	return command.ProcessState.ExitCode(), nil
}
