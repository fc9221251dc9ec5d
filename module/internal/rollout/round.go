package rollout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// PlanRound plans, and saves the plans of the ready stacks in dir. After a failure, dir holds no round.
func (r *Rollout) PlanRound(ctx context.Context, dir string) (*Manifest, error) {
	for _, u := range r.units {
		if script := r.script(u); script != "" && u.selected {
			return nil, fmt.Errorf("%s runs %s, which no plan can show, so it cannot be approved; run it without plan_dir", u.ID, script)
		}
	}
	if earlier, err := ReadManifest(dir, ""); err == nil {
		if err := earlier.remove(); err != nil {
			return nil, err
		}
	}
	if err := makePlanDir(dir); err != nil {
		return nil, fmt.Errorf("making the folder for the plans: %w", err)
	}
	m := &Manifest{Version: manifestVersion, Deployment: r.deployment.Name, Destroy: r.request.Destroy, Stacks: map[string]savedStack{}, Commits: r.Commits, dir: dir}
	var mutex sync.Mutex
	err := r.walk(ctx, func(ctx context.Context, u *unit, s *stack.Stack) error {
		if err := r.preview(ctx, u, s); err != nil || u.result.Status != Ready {
			return err
		}
		saved, err := m.save(ctx, u, s)
		mutex.Lock()
		defer mutex.Unlock()
		m.Stacks[u.ID] = saved
		return err
	})
	if err != nil {
		_ = m.remove() // there is no manifest yet
		return nil, err
	}
	for _, u := range r.units {
		if saved := m.Stacks[u.ID]; u.selected {
			saved.Status, saved.Message, saved.Consumed = u.result.Status, u.result.Message, u.consumed
			m.Stacks[u.ID] = saved
		}
	}
	return m, m.write()
}

func (m *Manifest) save(ctx context.Context, u *unit, s *stack.Stack) (savedStack, error) {
	planned := u.result.Plan
	if err := s.Save(planned, m.planFile(u.ID)); err != nil {
		return savedStack{}, err
	}
	file, err := renameio.NewPendingFile(m.filesFile(u.ID), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return savedStack{}, err
	}
	defer file.Cleanup() //nolint:errcheck // it does nothing after success
	var sum digest.Writer
	if err := u.folder.Save(ctx, io.MultiWriter(file, &sum), planned.Started, s.NamedPaths(planned)); err != nil {
		return savedStack{}, fmt.Errorf("saving the stack's files: %w", err)
	}
	return savedStack{Plan: planned.Digest, Files: sum.Digest()}, file.CloseAtomicallyReplace()
}

// ApplyRound verifies every stack of the approved round, and only then applies any. A dry run stops after verifying.
// The plans hold secrets and serve once, so success removes them.
func (r *Rollout) ApplyRound(ctx context.Context) error {
	m := r.request.Approved
	err := r.checkSameRun(m)
	if err == nil && r.request.Destroy {
		err = r.surveyForDestroy(ctx)
	}
	if err == nil && !r.request.Destroy {
		err = r.schedule(ctx, unordered, func(u *unit) error {
			if m.Stacks[u.ID].Status == Deferred {
				return nil
			}
			return r.readOutputs(ctx, u)
		})
	}
	if err == nil {
		err = r.schedule(ctx, unordered, func(u *unit) error { return r.verify(ctx, u, m) })
	}
	if err != nil {
		return fmt.Errorf("the round was not started: %w", err)
	}
	if r.request.DryRun {
		for _, u := range r.units {
			if u.result.Status == Ready {
				u.result.Outputs = u.result.Plan.Outputs
			}
		}
		return nil
	}
	err = r.schedule(ctx, r.order, func(u *unit) error {
		if u.result.Status != Ready {
			return nil
		}
		u.result.Changed = false
		return r.withSaved(ctx, u, m, false, func(s *stack.Stack, planned *stack.Planned) error {
			if err := r.beforeApply(ctx, u); err != nil {
				return err
			}
			outcome, err := s.ApplySaved(ctx, planned)
			return r.settle(ctx, u, s, outcome, err)
		})
	})
	for _, u := range r.units {
		u.result.Changed = u.result.Changed && u.result.Status != Blocked
	}
	if err == nil && slices.ContainsFunc(r.units, func(u *unit) bool { return u.result.Status == Applied }) {
		if err := m.remove(); err != nil {
			r.Warn(fmt.Sprintf("removing the applied round: %v", err))
		}
	}
	return err
}

func (r *Rollout) checkSameRun(m *Manifest) error {
	switch {
	case m.Deployment != r.deployment.Name:
		return fmt.Errorf("the plans were made for deployment %q, not %q", m.Deployment, r.deployment.Name)
	case m.Destroy && !r.request.Destroy:
		return errors.New("the plans were made to destroy; apply them with state: absent")
	case !m.Destroy && r.request.Destroy:
		return errors.New("the plans were not made to destroy; plan again with destroy: true")
	}
	for id := range m.Stacks {
		if u := r.byID[id]; u == nil || !u.selected {
			return fmt.Errorf("the plans cover %s, which this task does not select; use the same selection, or plan again", id)
		}
	}
	for _, u := range r.units {
		if _, planned := m.Stacks[u.ID]; u.selected && !planned {
			return fmt.Errorf("this task selects %s, which the plans do not cover; use the same selection, or plan again", u.ID)
		}
	}
	return nil
}

func (r *Rollout) verify(ctx context.Context, u *unit, m *Manifest) error {
	saved := m.Stacks[u.ID]
	u.result.Status, u.result.Message = saved.Status, saved.Message
	if saved.Status != Ready {
		if saved.Consumed == "" {
			return nil
		}
		_, err := r.approvedInputs(u, m)
		return err
	}
	return r.withSaved(ctx, u, m, true, func(s *stack.Stack, planned *stack.Planned) error {
		u.result.Plan, u.result.Changed = planned, r.request.DryRun
		return s.CheckFresh(ctx, planned)
	})
}

func (r *Rollout) approvedInputs(u *unit, m *Manifest) (map[string]any, error) {
	inputs, err := r.inputs(u)
	if err == nil && u.consumed != m.Stacks[u.ID].Consumed {
		err = errors.New("an output that it takes from another stack has changed since the plan; plan and approve again")
	}
	return inputs, err
}

func (r *Rollout) withSaved(ctx context.Context, u *unit, m *Manifest, dryRun bool, use func(*stack.Stack, *stack.Planned) error) error {
	inputs, err := r.approvedInputs(u, m)
	if err != nil {
		return err
	}
	return r.with(ctx, u, inputs, dryRun, func(s *stack.Stack) error {
		planned, err := s.Load(ctx, m.planFile(u.ID), m.Stacks[u.ID].Plan)
		if err != nil {
			return err
		}
		return use(s, planned)
	})
}
