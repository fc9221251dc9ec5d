package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfgate/tfgate/module/internal/ansible"
	"github.com/tfgate/tfgate/module/internal/report"
)

const approvalResultVersion = 1

// approval holds a playbook's one task to a pipeline's approval, whatever the playbook says:
// in the dry run the task saves its plan, and afterwards it applies that plan or nothing.
type approval struct{ ansible.Approval }

// approvalResult is what the pipeline reads.
type approvalResult struct {
	Version  int      `json:"version"`
	Changed  bool     `json:"changed"`
	Destroy  bool     `json:"destroy"`
	Counts   string   `json:"counts"`
	Digest   string   `json:"digest"`
	Deferred []string `json:"deferred"`
	Summary  string   `json:"summary"`
}

// claimApproval returns nil outside a pipeline.
func claimApproval(call *ansible.Call, state string) (*approval, error) {
	if call.Approval == nil {
		return nil, nil
	}
	a := &approval{*call.Approval}
	switch {
	case state == planned:
		return nil, errors.New("the pipeline saves the plan itself, so this task's state must be present or absent")
	case a.Digest == "" && !call.CheckMode:
		return nil, errors.New("nothing is approved yet, and this task would apply; remove its check_mode: false")
	case a.Digest != "" && call.CheckMode:
		return nil, errors.New("this task would not apply the approved plan; remove its check_mode: true")
	}
	claim, err := os.OpenFile(a.resultFile(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) {
		return nil, errors.New("an approval covers one task on one host, and this is a second; use terraform_stacks for several projects")
	}
	if err != nil {
		return nil, fmt.Errorf("under a pipeline the task must run on the agent itself: %w", err)
	}
	return a, claim.Close()
}

func (a *approval) resultFile() string { return filepath.Join(a.Dir, "result.json") }

// plans is where the plan, or a deployment's plans, are saved.
func (a *approval) plans() string { return filepath.Join(a.Dir, "plan") }

// wanted is the digest that the plans must have, or nil in the dry run.
func (a *approval) wanted() *string {
	if a.Digest == "" {
		return nil
	}
	return &a.Digest
}

// release gives up the claim of a task that did nothing, and may be called again.
func (a *approval) release() {
	if a != nil {
		_ = os.Remove(a.resultFile())
	}
}

func (a *approval) publish(result approvalResult, sections []report.Section) error {
	if a.Digest == "" {
		if err := report.WritePage(filepath.Join(a.Dir, "report"), result.Counts, result.Digest, sections); err != nil {
			return fmt.Errorf("writing the report: %w", err)
		}
	}
	result.Version, result.Deferred = approvalResultVersion, append([]string{}, result.Deferred...)
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return os.WriteFile(a.resultFile(), encoded, 0o644)
}
