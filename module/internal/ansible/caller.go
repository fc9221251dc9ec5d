package ansible

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"
)

const watchInterval = 100 * time.Millisecond

// IsArgumentsFile tells Ansible's file from a deployment file that a person has named without a command.
func IsArgumentsFile(path string) bool {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return false
	}
	switch filepath.Ext(path) {
	case ".yml", ".yaml", ".hcl", ".j2":
		return false
	case ".json":
		content, _ := os.ReadFile(path) // TakeArguments says why it cannot be read
		return !gjson.GetBytes(content, "stacks").IsObject()
	}
	return true
}

// TakeArguments reads an arguments file. If Ansible made it, it is emptied: an interrupt would leave its secrets behind.
func TakeArguments(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, LargestArguments+1))
	var sent envelope
	if json.Unmarshal(data, &sent) == nil && !sent.KeepFiles && sent.TempDir != "" &&
		filepath.Clean(sent.TempDir) == filepath.Dir(path) {
		_ = os.Truncate(path, 0) // an unprivileged become user may only read it
	}
	return data, err
}

// WhileWanted returns a context that ends when Ansible gives up on the task without a signal, as at a task's timeout.
// The signs are that the arguments file is gone, or that nobody reads our output.
func WhileWanted(parent context.Context, argumentsFile string) context.Context {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			time.Sleep(watchInterval)
			output := []unix.PollFd{{Fd: int32(unix.Stdout)}}
			_, _ = unix.Poll(output, 0) // the next round makes up for a failure
			if _, err := os.Stat(argumentsFile); errors.Is(err, fs.ErrNotExist) ||
				output[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
				return
			}
		}
	}()
	return ctx
}
