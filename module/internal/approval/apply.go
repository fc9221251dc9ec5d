package approval

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/engine"
)

// apply is a task's part once the dry run is approved.
func (p Pipeline) apply(ctx context.Context, a *app.App, task Task, run *progress, e *entry) (Outcome, error) {
	approved, err := readApproved(p.Dir, p.Digest, e.Key)
	if err != nil {
		return Outcome{}, err
	}
	run.Approved = approved
	index := slices.IndexFunc(approved, func(other entry) bool { return other.Key == e.Key })
	someWait := slices.ContainsFunc(approved, func(other entry) bool { return other.Waits })
	switch {
	case slices.Contains(p.Applied, e.Key), index >= 0 && approved[index].Settled:
		e.Settled = true
		return settled(ctx, a, task)
	// Such as the next item of a loop, after one that has ended this pass of a destroy.
	case run.Stopped && run.goesAgain():
		return Outcome{Report: app.Report{Stacks: []engine.Result{{Note: putOffNote}}}, IsPutOff: true}, nil
	// So does a task that the dry run did not have, such as one in a loop over an output, or that follows an unforeseen change.
	case run.Stopped,
		p.After != "",
		index >= 0 && approved[index].Waits && approved[index].Bundle == "",
		index < 0 && someWait:
		outcome := asDeferred(app.Report{}, "waits for the next round")
		outcome.StopsPlay = true
		return outcome, nil
	case index < 0 || approved[index].Bundle == "":
		return Outcome{}, fmt.Errorf("%s has no approved plan: it did not run in the dry run, or failed there; "+
			"let it run under --check too, and plan again", task.Name)
	}
	*e = approved[index]
	if e.InReverse && slices.ContainsFunc(approved[index+1:], p.isYetToGo) {
		return putOff(ctx, a, task)
	}
	if e.OnAgent {
		if err := p.State.claim(p.Dir); err != nil {
			return Outcome{}, err
		}
	}
	applied, err := a.Run(ctx, task.Target, app.Saving{Path: filepath.Join(p.Dir, e.Bundle), Digest: e.Digest})
	// With covered previews, none of its stacks may be left waiting.
	e.Waits = e.Waits &&
		slices.ContainsFunc(applied.Stacks, func(r engine.Result) bool { return r.Status() == engine.Deferred })
	endsPass := e.InReverse && run.goesAgain()
	return Outcome{Report: applied, StopsPlay: err == nil && (e.Waits || endsPass)}, err
}

func (p Pipeline) isYetToGo(later entry) bool {
	return later.InReverse && !slices.Contains(p.Applied, later.Key)
}

const putOffNote = "is destroyed after the tasks that follow it"

// putOff gives the present outputs, as the dry run did, since the later tasks may take them.
func putOff(ctx context.Context, a *app.App, task Task) (Outcome, error) {
	read, err := a.Outputs(ctx, task.Target)
	for i := range read.Stacks {
		read.Stacks[i].Note = putOffNote
		read.Stacks[i].Changed = true
	}
	return Outcome{Report: read, IsPutOff: true}, err
}
