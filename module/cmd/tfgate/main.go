// Command tfgate is an Ansible module when it is given an arguments file, and a command-line tool otherwise.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/cli"
	"github.com/tfgate/tfgate/module/internal/supervise"
	"github.com/tfgate/tfgate/module/internal/task"
)

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	exit, hasCode := errors.AsType[cli.ExitError](err)
	if !hasCode {
		exit = cli.ExitError{Code: 1, Err: err}
	}
	if exit.Err != nil {
		fmt.Fprintln(os.Stderr, "tfgate:", exit.Err)
	}
	os.Exit(exit.Code)
}

func run(args []string) error {
	if len(args) == 1 {
		switch args[0] {
		case supervise.StarterArg:
			return supervise.StartWorker()
		case supervise.WorkerArg:
			return supervise.Work(work)
		}
		if ansible.IsArgumentsFile(args[0]) {
			_, err := os.Stdout.Write(answerAnsible(args[0]))
			return err
		}
	}
	return cli.Run(supervise.OnSignal(context.Background()), args)
}

func work(ctx context.Context, request []byte) []byte {
	// The worker mostly waits for Terraform, so it can afford to collect garbage early.
	debug.SetGCPercent(60)
	if cli.IsOrder(request) {
		return cli.Answer(ctx, request)
	}
	return task.Answer(ctx, request)
}

func answerAnsible(argumentsFile string) []byte {
	ctx := ansible.WhileWanted(supervise.OnSignal(context.Background()), argumentsFile)
	arguments, err := ansible.TakeArguments(argumentsFile)
	if err != nil {
		return ansible.Failure(err)
	}
	answer, err := supervise.Delegate(ctx, arguments, nil)
	if err != nil {
		return ansible.Failure(err)
	}
	return answer
}
