package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/gitops"
	"github.com/tfgate/tfgate/module/internal/rollout"
)

const hookTimeout = 10 * time.Minute

type gitopsOptions struct {
	deploymentOptions
	Step        string          `json:"step"`
	State       string          `json:"state"`
	RunID       string          `json:"run_id"`
	EtcdAnswers []gitops.Answer `json:"etcd_answers"`
	Outcome     gitops.Outcome  `json:"outcome"`
}

// iteration is one of the three steps of a run. Between them, the role speaks HTTP.
type iteration struct {
	gitops.Run
	call     *ansible.Call
	options  gitopsOptions
	settings deployment.Gitops
	request  rollout.Request
}

var commandOfState = map[string]string{"present": deployment.Apply, absent: deployment.Destroy, planned: deployment.Plan}

func terraformGitops(ctx context.Context, call *ansible.Call) (ansible.Result, error) {
	i := iteration{call: call}
	if err := call.Options(&i.options); err != nil {
		return nil, err
	}
	if call.Approval != nil {
		return nil, errors.New("terraform_gitops runs unattended, and cannot be approved; give the pipeline playbooks/stacks.yml")
	}
	d, request, err := i.options.load(call)
	if err != nil {
		return nil, err
	}
	d.Gitops.Command = cmp.Or(commandOfState[i.options.State], d.Gitops.Command)
	i.settings, i.request = d.Gitops, request
	if i.options.Step == "start" && i.settings.Jitter > 0 && !call.CheckMode {
		select {
		case <-time.After(rand.N(i.settings.Jitter)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if i.Run, err = gitops.Resume(cmp.Or(i.options.RunID, gitops.NewID()), d, request.Environments, request.Stacks); err != nil {
		return nil, err
	}
	switch i.options.Step {
	case "start":
		return i.start()
	case "finish":
		return i.finish(ctx), nil
	}
	return i.run(ctx)
}

func (i iteration) start() (ansible.Result, error) {
	result := ansible.Result{"changed": false, "run_id": i.ID}
	if i.settings.Etcd == nil {
		return result, nil
	}
	client, err := i.EtcdClient()
	if err == nil {
		result["etcd"], result["etcd_claim"], result["etcd_release"] = client, i.EtcdClaim(i.call.CheckMode), i.EtcdRelease(nil)
	}
	return result, err
}

func (i iteration) run(ctx context.Context) (ansible.Result, error) {
	dryRun := i.call.CheckMode
	var claim gitops.Claim
	var err error
	if etcd := i.settings.Etcd; etcd != nil {
		claim, err = i.ReadEtcdClaim(i.options.EtcdAnswers, dryRun)
		// Past the lease another run may start, so this one must have stopped.
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, i.Started.Add(etcd.LockTTL), fmt.Errorf("etcd's lock_ttl of %s ran out", etcd.LockTTL))
		defer cancel()
	} else {
		var release func()
		claim, release, err = i.ClaimFile(dryRun)
		defer release()
	}
	if err != nil {
		return nil, err
	}
	if claim.Busy != "" && !dryRun {
		return i.skipped(claim.Busy), nil
	}

	i.request.Destroy = i.settings.Command == deployment.Destroy
	i.request.DryRun = dryRun || i.settings.Command == deployment.Plan
	r, err := rollout.Prepare(ctx, i.Deployment, i.request, observer(i.call))
	if err != nil {
		return askForTemplates(err), err
	}
	defer r.Close()
	record := gitops.NewRecord(i.settings.Command, i.Started, r.Commits)
	reason := cmp.Or(claim.Busy, gitops.ReasonToSkip(i.settings, claim.Last, record))
	if reason != "" && !dryRun {
		return i.skipped(reason), nil
	}
	if reason != "" {
		i.call.Warn("a real run would be skipped now: " + reason)
	}

	result, outcome, err := i.perform(ctx, r)
	switch {
	case err != nil || dryRun:
	case i.settings.Etcd != nil:
		result["etcd_release"] = i.EtcdRelease(&record)
	default:
		err = i.WriteFile(record)
	}
	if err != nil {
		outcome.Result = deployment.Failure
	}
	result["outcome"] = outcome
	return result, err
}

func (i iteration) skipped(reason string) ansible.Result {
	result := i.options.view(i.call, nil, false).result()
	result["summary"], result["outcome"] = "Skipped: "+reason, gitops.Outcome{Result: deployment.Skip}
	return result
}

func (i iteration) perform(ctx context.Context, r *rollout.Rollout) (result ansible.Result, outcome gitops.Outcome, err error) {
	outcome.Result = deployment.Success
	switch {
	case i.settings.Command == deployment.Migrate:
		err = r.MigrateBackend(ctx, i.settings.CurrentBackend, i.settings.NextBackend)
	case i.settings.Command == deployment.Wait && !i.call.CheckMode:
		err = r.Hold(ctx, i.settings.Wait)
	default:
		err = r.Converge(ctx)
		outcome.Pending = pendingChanges(i.call, r.Results())
	}
	return i.options.view(i.call, r.Results(), err != nil).result(), outcome, err
}

// pendingChanges is nil if a stack failed before it had a plan. A change of outputs alone counts as one.
func pendingChanges(call *ansible.Call, results []rollout.Result) *int {
	pending := 0
	for _, stack := range results {
		switch {
		case stack.Plan == nil && stack.Status == rollout.Failed:
			return nil
		case stack.Plan != nil && stack.Plan.HasChanges && stack.Status != rollout.Applied && stack.Status != rollout.Deferred:
			pending += max(1, len(stack.Plan.Summary(call.Secrets).Resources))
		}
	}
	return &pending
}

// finish runs the hook's command, and words the remaining requests. What goes wrong here is a note, and no failure.
func (i iteration) finish(ctx context.Context) ansible.Result {
	outcome, notes, requests := i.options.Outcome, []string{}, []gitops.Request{}
	// A run that returned no outcome has failed.
	outcome.Result = cmp.Or(outcome.Result, deployment.Failure)
	if i.call.CheckMode {
		return ansible.Result{"changed": false, "outcome": outcome, "notes": notes, "requests": requests}
	}
	if len(i.options.EtcdAnswers) > 0 {
		if _, err := i.CheckEtcd(i.options.EtcdAnswers); err != nil {
			outcome.Result = deployment.Failure
			notes = append(notes, "The run could not be recorded, or its lock freed: "+err.Error())
		}
	}
	if i.settings.Metrics != nil {
		pushes, err := i.MetricsRequests(outcome, time.Now())
		if requests = append(requests, pushes...); err != nil {
			notes = append(notes, "The push of metrics failed: "+err.Error())
		}
	}
	hook, purpose := i.settings.Hooks[outcome.Result], "The "+outcome.Result+" hook"
	if hook.URL != "" {
		requests = append(requests, gitops.Request{Purpose: purpose, URL: hook.URL, Method: hook.Method, Headers: map[string]string{}})
	}
	if len(hook.Command) > 0 {
		if err := i.runHook(ctx, hook.Command, outcome.Result); err != nil {
			notes = append(notes, i.call.Secrets.Redact(purpose+" failed: "+err.Error()))
		}
	}
	return ansible.Result{"changed": false, "outcome": outcome, "notes": notes, "requests": requests}
}

func (i iteration) runHook(ctx context.Context, command []string, result string) error {
	ctx, cancel := engine.WithTimeout(ctx, "hook", hookTimeout)
	defer cancel()
	i.Deployment.LearnSecrets(i.call.Secrets)
	program := engine.Program{Path: command[0], Dir: i.Deployment.Base}.With("TFGATE_RESULT=" + result)
	_, err := program.Run(ctx, nil, command[1:]...)
	if failure := (*engine.Error)(nil); errors.As(err, &failure) {
		failure.Activity = command[0] // an argument may be a token
	}
	return err
}
