package approval

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// unsavedStates holds those that a backend would not take. Each build hands them on to the next, whatever its agent.
type unsavedStates []unsavedState

type unsavedState struct {
	stack.Unsaved
	// Address is a digest of where it belongs.
	Address, Agent string
}

// noneUnsaved is not empty, since Jenkins drops an empty variable.
const noneUnsaved = "none"

func parseUnsaved(text string) (states unsavedStates) {
	_ = json.Unmarshal([]byte(text), &states) // anything else stands for none
	return states
}

func (u unsavedStates) String() string {
	if len(u) == 0 {
		return noneUnsaved
	}
	encoded, _ := json.Marshal(u) // plain data always encodes
	return string(encoded)
}

func (u *unsavedStates) add(stacks []engine.Result, agent string) {
	for _, result := range stacks {
		if result.Unsaved != nil {
			*u = append(*u, unsavedState{*result.Unsaved, digest.OfValues(result.Address), agent})
		}
	}
}

// check refuses a plan on a state that lacks what one of them knows, and forgets those that were pushed.
func (u *unsavedStates) check(stacks []engine.Result) error {
	for _, result := range stacks {
		isOfStack := func(s unsavedState) bool { return s.Address == digest.OfValues(result.Address) }
		index := slices.IndexFunc(*u, isOfStack)
		if index < 0 || result.Plan == nil {
			continue
		}
		if s := (*u)[index]; !s.isIn(result.Plan.Stored) {
			return fmt.Errorf("an earlier build could not save the state for %s, which lies in %s on the agent %s. "+
				"Push it as the log of that build says. If it is lost, import or delete what that build made, "+
				"and set TFGATE_UNSAVED=%s for one build", result.Address, s.Path, s.Agent, noneUnsaved)
		}
		*u = slices.DeleteFunc(*u, isOfStack)
	}
	return nil
}

// isIn is true for a state that somebody has built anew, too.
func (s unsavedState) isIn(stored terraform.State) bool {
	if stored.Lineage == s.Lineage {
		return stored.Serial >= s.Serial
	}
	return !stored.Empty()
}
