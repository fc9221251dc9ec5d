package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/tfgate/tfgate/module/internal/stack"
)

// schedule runs step for each stack, once those that edges names are done, and at most MaxParallel at a time.
// A failure blocks what waits for it, and nothing else.
func (r *Rollout) schedule(ctx context.Context, edges func(*unit) []string, step func(*unit) error) error {
	done := map[string]chan struct{}{}
	for _, u := range r.units {
		done[u.ID] = make(chan struct{})
	}
	slots := make(chan struct{}, max(1, r.request.MaxParallel))
	var running sync.WaitGroup
	for _, u := range r.units {
		running.Go(func() {
			defer close(done[u.ID])
			for _, id := range edges(u) {
				<-done[id]
				if status := r.byID[id].result.Status(); status == Failed || status == Blocked {
					u.block(fmt.Sprintf("waits for %s, which did not succeed", id))
					return
				}
			}
			if u.sources == nil || u.result.Status() == Skipped {
				return
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if ctx.Err() != nil {
				u.block(context.Cause(ctx).Error())
			} else if err := guarded(step, u); err != nil {
				u.result.Err = reworded{err, u.folder.InSourceTerms(err.Error())}
			}
		})
	}
	running.Wait()
	return r.failure(ctx)
}

func (u *unit) block(why string) {
	u.result.Changed = false
	u.result.SetAside(Blocked, why)
}

// guarded keeps a fault of ours in one stack from ending the process, and with it the other stacks' applies.
func guarded(step func(*unit) error, u *unit) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in tfgate stopped the stack: %v", cause)
		}
	}()
	return step(u)
}

func unordered(*unit) []string { return nil }

func inputsFirst(u *unit) []string { return u.Needs }

// order is the edges of the run's direction.
func (r *Rollout) order(u *unit) []string {
	if r.destroying() {
		return u.DestroyAfter
	}
	if u.selected {
		return u.Predecessors()
	}
	return u.Needs
}

// action is what a run does with a selected stack whose inputs are settled.
type action func(context.Context, *unit, *stack.Stack) error

// walk does act for each selected stack, in the run's direction.
func (r *Rollout) walk(ctx context.Context, act action) error {
	if r.destroying() {
		if err := r.surveyForDestroy(ctx); err != nil {
			return err
		}
	}
	err := r.schedule(ctx, r.order, func(u *unit) error {
		switch {
		case r.destroying() && !r.destroys(u):
			return nil
		case !u.selected:
			return r.readOutputs(ctx, u)
		}
		err := r.visit(ctx, u, act)
		if u.result.Plan != nil {
			u.result.Plan.DropFile()
		}
		r.tellFinished(u, err)
		return err
	})
	r.warnOfStaleDependents()
	return err
}

// tellFinished counts a stack whose turn is over.
func (r *Rollout) tellFinished(u *unit, err error) {
	status := u.result.Status()
	if err != nil {
		status = Failed
	}
	if r.request.Finished != nil {
		r.request.Finished(u.ID, status, int(r.finished.Add(1)), r.selected)
	}
}

func (r *Rollout) visit(ctx context.Context, u *unit, act action) error {
	if err := r.catchUp(ctx, u); err != nil {
		return err
	}
	if reason := r.reasonToDefer(u); reason != "" {
		if err := r.checkParts(u); err != nil {
			return err
		}
		return r.previewWithStubs(ctx, u, reason)
	}
	inputs, err := r.inputs(u)
	if err != nil && r.destroying() {
		return r.requireEmpty(ctx, u, err)
	}
	if err != nil {
		return err
	}
	if r.skip(ctx, u) {
		return nil
	}
	if u.substitute != nil {
		act = r.runSubstitute
	}
	return r.use(ctx, u, usage{inputs: inputs}, func(s *stack.Stack) error { return act(ctx, u, s) })
}

func (r *Rollout) warnOfStaleDependents() {
	for _, u := range r.units {
		for _, input := range u.Inputs {
			planned := r.byID[input.Stack].result.Plan
			if !u.selected && !r.destroying() && planned != nil && slices.Contains(planned.ChangedOutputs, input.Output) {
				r.Warnf("%s is not selected, and takes the output %s of %s, which changes", u.ID, input.Output, input.Stack)
			}
		}
	}
}
