package approval

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// holderFile names the agent that first applied into the job's folder. It lies there, and the pipeline gets a copy.
const holderFile = ".holder"

// LocalState is where a job keeps the states that have no remote backend.
type LocalState struct {
	// Job is the job's folder in TFGATE_STATE_DIR. It is empty without one, and if the job names a folder by itself.
	Job string
	// Given is tf_state_dir, which is within Job for one environment of a playbook.
	Given string
	// Former holds the folders that tfgate 1.1 gave the job.
	Former []string
	Agent  string
	// Holder is what an earlier build of the job found in holderFile.
	Holder string
}

// ForDeployment takes the environment out of tf_state_dir: a deployment keeps its environments apart by itself, and
// they share its global stacks and its ledger.
func (s LocalState) ForDeployment(text string) string {
	if s.Job == "" {
		return text
	}
	return strings.ReplaceAll(text, s.Given, s.Job)
}

// within gives a state's path from the job's folder or its environment's.
func (s LocalState) within(result engine.Result) (path string, isWithin bool) {
	folder := s.Given
	if result.ID != "" {
		folder = s.Job
	}
	path, isWithin = strings.CutPrefix(tree.Resolved(result.Address), tree.Resolved(folder)+"/")
	return path, isWithin && s.Job != ""
}

func (s LocalState) holds(stacks []engine.Result) bool {
	return slices.ContainsFunc(stacks, func(result engine.Result) bool {
		_, isWithin := s.within(result)
		return isWithin
	})
}

func (s LocalState) holder() string {
	content, _ := os.ReadFile(filepath.Join(s.Job, holderFile)) // there is none before the first apply
	return string(content)
}

// check refuses an agent on which the job's state would look empty, or old.
func (s LocalState) check() error {
	if _, err := os.Stat(s.Job); err != nil {
		return fmt.Errorf(
			"the state would be in %s, which cannot be written, or is not the agent's own, as in a container; "+
				"use a remote backend, or let TFGATE_STATE_DIR be there too",
			s.Job,
		)
	}
	isElsewhere := s.holder() != "" || !hasState(s.Job)
	if s.Holder != "" && s.Holder != s.holder() && isElsewhere {
		return fmt.Errorf("the job's state was applied on the agent %s, and is not in %s on %s. Let all agents share "+
			"TFGATE_STATE_DIR, or keep to that one with label. If tfgate 1.1 applied it, move it here from %s there",
			s.Holder, s.Job, s.Agent, strings.Join(s.Former, " or "))
	}
	return nil
}

func hasState(dir string) bool {
	found, _ := doublestar.Glob(os.DirFS(dir), "**/*.tfstate") // what cannot be read is no state to us
	return len(found) > 0
}

// claim comes before an apply, and tells the pipeline whom to remember.
func (s LocalState) claim(pipelineDir string) error {
	if err := s.check(); err != nil {
		return err
	}
	holder := []byte(cmp.Or(s.holder(), s.Agent))
	return errors.Join(
		os.WriteFile(filepath.Join(s.Job, holderFile), holder, 0o644),
		os.WriteFile(filepath.Join(pipelineDir, holderFile), holder, 0o644),
	)
}

// checkFormer refuses an empty state while a former place has one of its name. Only a person knows whose that is.
func (s LocalState) checkFormer(stacks []engine.Result) error {
	var moves []string
	for _, result := range stacks {
		path, isWithin := s.within(result)
		if !isWithin || holdsState(result.Address) {
			continue
		}
		for _, folder := range append([]string{s.Job}, s.Former...) {
			switch old := filepath.Join(folder, path); {
			case !holdsState(old):
			case result.ID == "":
				moves = append(moves, move(old, result.Address))
			default:
				moves = append(moves, s.movesOfDeployment(folder, path)...)
			}
		}
	}
	if moves == nil {
		return nil
	}
	slices.Sort(moves)
	return fmt.Errorf(
		"each job and environment now has a folder of its own for its states, and there is a state in the former "+
			"place. If it is this one's, move it. If it is not, first move it to the job and the environment that it is of:\n%s",
		strings.Join(slices.Compact(moves), "\n"),
	)
}

func holdsState(path string) bool {
	content, _ := os.ReadFile(path) // it is rarely there
	return len(content) > 0 && !terraform.ParseState(content).Empty()
}

// movesOfDeployment takes the other environments along, since they have one ledger.
func (s LocalState) movesOfDeployment(folder, statePath string) (moves []string) {
	name, _, _ := strings.Cut(statePath, "/")
	paths, _ := doublestar.Glob(os.DirFS(folder), "{"+name+".ledger.json,"+name+"/**/*.tfstate}") // it was read before
	for _, path := range paths {
		if old := filepath.Join(folder, path); !tree.Contains(s.Job, old) {
			moves = append(moves, move(old, filepath.Join(s.Job, path)))
		}
	}
	return moves
}

func move(from, to string) string {
	return fmt.Sprintf(
		"mkdir -p %s && mv %s %s",
		process.Quote(filepath.Dir(to)),
		process.Quote(from),
		process.Quote(to),
	)
}

// explain adds to the refusal of a job that has no place for its state.
func (s LocalState) explain(err error) error {
	if !errors.Is(err, stack.ErrWillNotLast) || s.Job != "" {
		return err
	}
	if index := slices.IndexFunc(s.Former, hasState); index >= 0 {
		return fmt.Errorf(
			"%w. The job's state is in %s on %s; the next build says where to move it",
			err,
			s.Former[index],
			s.Agent,
		)
	}
	return err
}
