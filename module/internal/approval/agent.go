package approval

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/engine"
)

// holderFile names the agent that first applied into the default state folder. It lies there, and the pipeline gets a copy.
const holderFile = ".holder"

// AgentState is the folder for local state that a pipeline takes when it is given none. Another agent has another one.
type AgentState struct {
	// Dir is empty if the user has chosen a folder.
	Dir   string
	Agent string
	// Holder is what an earlier build of the job found in holderFile.
	Holder string
}

func (s AgentState) holds(stacks []engine.Result) bool {
	return s.Dir != "" && slices.ContainsFunc(stacks, func(result engine.Result) bool {
		return strings.HasPrefix(result.Address, filepath.Clean(s.Dir)+"/")
	})
}

func (s AgentState) holder() string {
	content, _ := os.ReadFile(filepath.Join(s.Dir, holderFile)) // there is none before the first apply
	return string(content)
}

// check refuses an agent on which the job's state would look empty, or old.
func (s AgentState) check(destroys bool) error {
	const choose = "use a remote backend, or set TFGATE_STATE_DIR to a folder that all agents share"
	if _, err := os.Stat(s.Dir); err != nil {
		return fmt.Errorf("the state would be in %s, which cannot be written, or is not the agent's own, as in a container; %s", s.Dir, choose)
	}
	switch {
	case s.Holder != "" && s.Holder != s.holder():
		return fmt.Errorf("the job's state is on the agent %s, and not in %s on %s; keep to that agent with label: '%[1]s', "+
			"copy that folder here, %[4]s", s.Holder, s.Dir, s.Agent, choose)
	case destroys && !s.hasState():
		return fmt.Errorf("there is no state in %s on %s, so a destroy here would find nothing; run on the agent that applied, %s", s.Dir, s.Agent, choose)
	}
	return nil
}

func (s AgentState) hasState() (found bool) {
	_ = filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error { // what cannot be read is no state to us
		found = found || err == nil && !entry.IsDir()
		return nil
	})
	return found
}

// claim comes before an apply, and tells the pipeline whom to remember.
func (s AgentState) claim(pipelineDir string) error {
	holder := []byte(cmp.Or(s.holder(), s.Agent))
	return errors.Join(os.WriteFile(filepath.Join(s.Dir, holderFile), holder, 0o644), os.WriteFile(filepath.Join(pipelineDir, holderFile), holder, 0o644))
}
