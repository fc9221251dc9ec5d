package rollout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/bundle"
	"github.com/tfgate/tfgate/module/internal/digest"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// PlanRound plans, and saves the plans of the ready stacks. After a failure, the bundle holds no round.
func (r *Rollout) PlanRound(ctx context.Context, to *bundle.Writer) error {
	for _, u := range r.units {
		if u.substitute != nil {
			return fmt.Errorf("%s runs %s, which no plan can show, so it cannot be approved; run it without plan_dir", u.ID, u.substitute.Name)
		}
	}
	if err := to.Begin(); err != nil {
		return err
	}
	err := r.walk(ctx, func(ctx context.Context, u *unit, s *stack.Stack) error {
		if r.isSettled(u) {
			r.leaveSettled(u)
			_, err := u.readState(ctx, s.Connection)
			return err
		}
		if err := r.witness(ctx, u, s, func() error { return r.plan(ctx, u, s.Plan) }); err != nil || !u.result.Changed {
			return err
		}
		return u.save(ctx, s, to)
	})
	if err != nil {
		to.Abort()
		return err
	}
	for _, u := range r.units {
		if u.selected {
			to.Edit(u.ID, func(entry *bundle.Entry) {
				entry.Status, entry.Message = string(u.result.Status()), u.result.Note
				entry.Consumed, entry.Env = u.consumed, u.envDigest()
				if u.evidence != nil && !u.stored.Sealed {
					entry.Evidence, entry.State = u.evidence, u.stored.Mark()
				}
			})
		}
	}
	// The sequence is over, and no apply will come to say so.
	if !r.dryRun() && !r.anyIs(Ready) && !r.anyIs(Deferred) && slices.ContainsFunc(r.units, r.isSettled) {
		r.record(ctx, nil)
	}
	return to.Commit(bundle.Manifest{Deployment: r.deployment.Name, Destroy: r.destroying(), Commits: r.Commits})
}

func (r *Rollout) anyIs(status Status) bool {
	return slices.ContainsFunc(r.units, func(u *unit) bool { return u.result.Status() == status })
}

func (u *unit) save(ctx context.Context, s *stack.Stack, to *bundle.Writer) error {
	planned := u.result.Plan
	if err := s.Save(planned, to, u.ID); err != nil {
		return err
	}
	return to.AddFiles(u.ID, func(file io.Writer) error { return u.folder.Save(ctx, file, planned.Started, s.NamedPaths(planned)) })
}

// envDigest covers the stack's env, but for credentials, which rotate.
func (u *unit) envDigest() string {
	var public []string
	for _, entry := range u.Env {
		if name, value, _ := strings.Cut(entry, "="); !secret.IsCredentialVariable(name) {
			public = append(public, name+"="+secret.WithoutCredentials(value))
		}
	}
	if u.Role != nil {
		public = append(public, fmt.Sprint("role=", u.Role["role_arn"]))
	}
	slices.Sort(public)
	return digest.OfValues(public)
}

// ApplyRound verifies every stack of the approved round, and only then applies any. A dry run stops after verifying.
func (r *Rollout) ApplyRound(ctx context.Context) error {
	if err := r.verifyRound(ctx); err != nil {
		for _, u := range r.units {
			if status := u.result.Status(); u.selected && (status == Ready || status == Unchanged) {
				u.block("the round was not started")
			}
			u.result.Changed = false
		}
		return fmt.Errorf("the round was not started: %w", err)
	}
	if r.dryRun() {
		return nil
	}
	settle := r.settler()
	r.selected = len(slices.DeleteFunc(slices.Clone(r.units), func(u *unit) bool { return u.result.Status() != Ready }))
	err := r.schedule(ctx, r.order, func(u *unit) error {
		if u.result.Status() != Ready {
			return nil
		}
		inputs, err := r.approvedInputs(u)
		if err != nil {
			return err
		}
		err = r.use(ctx, u, usage{inputs: inputs}, func(s *stack.Stack) error { return r.apply(ctx, u, s, s.ApplySaved) })
		r.tellFinished(u, err)
		return err
	})
	r.record(ctx, settle)
	if err == nil && r.anyIs(Applied) {
		if err := r.request.Approved.Spend(); err != nil {
			r.Warnf("removing the applied round: %v", err)
		}
	}
	return err
}

func (r *Rollout) verifyRound(ctx context.Context) error {
	if err := r.checkSameRun(); err != nil {
		return err
	}
	if r.destroying() {
		if err := r.surveyForDestroy(ctx); err != nil {
			return err
		}
	}
	// Each stack is held against the outputs of those that it needs, so those come first.
	err := r.schedule(ctx, inputsFirst, func(u *unit) error { return r.verify(ctx, u) })
	for _, u := range r.units {
		if u.result.Status() == Ready && r.dryRun() && !r.destroying() {
			u.result.Outputs = u.result.Plan.Outputs
			r.guardPassedSecrets(u)
		}
	}
	return err
}

func (r *Rollout) checkSameRun() error {
	m := r.request.Approved
	switch {
	case m.Deployment != r.deployment.Name:
		return fmt.Errorf("the plans were made for deployment %q, not %q", m.Deployment, r.deployment.Name)
	case m.Destroy && !r.destroying():
		return errors.New("the plans were made to destroy; apply them with state: absent, or tfgate destroy")
	case !m.Destroy && r.destroying():
		return errors.New("the plans were not made to destroy; plan again with destroy: true, or --destroy")
	}
	for id := range m.Stacks {
		if u := r.byID[id]; u == nil || !u.selected {
			return fmt.Errorf("the plans cover %s, which this task does not select; use the same selection, or plan again", id)
		}
	}
	for _, u := range r.units {
		switch entry, planned := m.Stacks[u.ID]; {
		case u.selected && !planned:
			return fmt.Errorf("this task selects %s, which the plans do not cover; use the same selection, or plan again", u.ID)
		case entry.Plan != "" && r.destroying() && u.Keep:
			return fmt.Errorf("the plans destroy %s, which the file now says to keep; plan again", u.ID)
		case entry.Plan != "" && entry.Env != "" && entry.Env != u.envDigest():
			return fmt.Errorf("the env of %s has changed since the plan; put it back, or plan and approve again", u.ID)
		}
	}
	return nil
}

// verify reads a stack's present outputs and, if it is ready, loads its plan and holds that against its state.
func (r *Rollout) verify(ctx context.Context, u *unit) error {
	entry := r.request.Approved.Stacks[u.ID]
	u.result.Note, u.evidence = entry.Message, entry.Evidence
	switch {
	case Status(entry.Status) == Deferred:
		u.result.SetAside(Deferred, entry.Message)
		r.readOutputsIfDeployed(ctx, u)
		return nil
	// It had nothing to destroy, and may have been applied since.
	case Status(entry.Status) == Unchanged && r.destroys(u) && len(u.Needs) > 0 && len(u.Settings.Targets) == 0:
		return r.requireEmpty(ctx, u, errors.New("it had none at the plan; plan and approve again"))
	case Status(entry.Status) != Ready && r.destroying():
		return nil
	case Status(entry.Status) != Ready:
		if entry.Consumed != "" {
			if _, err := r.approvedInputs(u); err != nil {
				return err
			}
		}
		err := r.readOutputs(ctx, u)
		// Its plan found nothing to change, so the ledger can be told of it as after any run.
		u.seen = err == nil && u.selected && entry.Message == "" && !u.stored.Empty()
		if u.seen && u.evidence != nil && u.stored.Mark() == entry.State {
			u.record = new(u.evidence.Seal(u.stored))
		}
		if Status(entry.Status) == Skipped {
			u.result.SetAside(Skipped, entry.Message)
		}
		return err
	}
	inputs, err := r.approvedInputs(u)
	if err != nil {
		return err
	}
	saved, err := r.request.Approved.Plan(u.ID)
	if err != nil {
		return err
	}
	return r.use(ctx, u, usage{inputs: inputs, dryRun: true}, func(s *stack.Stack) (err error) {
		if u.result.Plan, err = s.Load(ctx, saved); err != nil {
			return err
		}
		state, err := u.readState(ctx, s.Connection)
		if r.guardPassedSecrets(u); err != nil {
			return err
		}
		u.result.Changed = true
		return u.result.Plan.CheckFresh(state)
	})
}

func (r *Rollout) approvedInputs(u *unit) (map[string]any, error) {
	inputs, err := r.inputs(u)
	if err == nil && u.consumed != r.request.Approved.Stacks[u.ID].Consumed {
		err = errors.New("an output that it takes from another stack has changed since the plan; plan and approve again")
	}
	return inputs, err
}
