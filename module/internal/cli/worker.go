package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfgate/tfgate/module/internal/app"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/supervise"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// A plan or an apply runs in a worker, as a task's does, so that no way of stopping the command reaches Terraform twice.

// orderMark starts a request that comes from the command line.
const orderMark = "command line\n"

// order is one run of a deployment.
type order struct {
	Source                                  source
	Saving                                  app.Saving
	DryRun, Destroy, FailOnChanges, Verbose bool
	Skipping                                engine.Skipping
	Report, Sequence                        string
	CoverPreviews                           bool
	// Quiet leaves out the progress.
	Quiet bool
	// IsConfirmed says that the person at the terminal has approved it.
	IsConfirmed bool
}

// answer is what came of an order, with its text masked.
type answer struct {
	Plans, Table, Counts, Digest string
	// Differs is also true for an orphan.
	Changed, Differs bool
	// Uncovered counts those of the deferred stacks that need another round in any case.
	Deferred  []string
	Uncovered int
	Missing   map[string]app.StackTemplates
	Error     string
}

// send has a worker carry out the order.
func (o *order) send(ctx context.Context) (result answer, err error) {
	err = o.Source.withTemplates(ctx, func() (map[string]app.StackTemplates, error) {
		request, err := json.Marshal(o)
		if err != nil {
			return nil, err
		}
		encoded, err := supervise.Delegate(ctx, append([]byte(orderMark), request...), os.Stderr)
		if err != nil {
			return nil, err
		}
		result = answer{}
		if err := jsonvalue.Decode(encoded, &result); err != nil || result.Error == "" {
			return nil, err
		}
		return result.Missing, errors.New(o.Source.inOwnWords(result.Error))
	})
	return result, err
}

// IsOrder tells the command line's requests from Ansible's.
func IsOrder(request []byte) bool { return bytes.HasPrefix(request, []byte(orderMark)) }

// Answer is the worker's side of an order.
func Answer(ctx context.Context, request []byte) []byte {
	var o order
	var result answer
	secrets := &secret.Set{}
	err := json.Unmarshal(request[len(orderMark):], &o)
	if err == nil {
		result, err = o.carryOut(ctx, secrets)
	}
	if err != nil {
		result.Error = err.Error()
	}
	masked := secret.Masked(secrets, result)
	masked.Missing = result.Missing    // these go to Ansible, to be rendered
	encoded, _ := json.Marshal(masked) // plain data always encodes
	return encoded
}

func (o order) carryOut(ctx context.Context, secrets *secret.Set) (answer, error) {
	s, err := o.Source.open(secrets)
	if err != nil {
		return answer{Missing: s.templates.Missing}, err
	}
	s.DryRun = o.DryRun
	s.Sequence = o.Sequence
	s.target.Destroy = o.Destroy
	s.target.Skipping = o.Skipping
	s.target.CoverPreviews = o.CoverPreviews
	s.ReportFile = o.Report
	s.target.ForDrift = o.FailOnChanges
	if o.IsConfirmed {
		s.Occasion.Approver = s.Occasion.Who
	}
	if o.Quiet {
		s.Progress = func(string) {}
	}
	ran, err := s.run(ctx, o)
	if len(ran.Stacks) == 0 {
		return answer{Missing: s.templates.Missing}, err
	}
	rows := s.Rows(ran.Stacks)
	if s.project != nil {
		rows[0].Name = filepath.Base(tree.Resolved(s.project.Dir))
	}
	if o.Report != "" {
		err = errors.Join(err, s.writeReport(ctx, o, ran.Digest, rows))
	}
	if o.FailOnChanges {
		err = cmp.Or(err, rows.RefuseChanges())
	}
	now, _ := rows.Totals()
	result := answer{
		Plans:    rows.Plans(),
		Counts:   now.Counts(),
		Digest:   ran.Digest,
		Changed:  rows.Changed(),
		Deferred: rows.Deferred(),
	}
	result.Differs = rows.Differ()
	result.Uncovered = rows.Uncovered()
	if !o.Verbose {
		rows = rows.Brief()
	}
	result.Table = rows.Table()
	return result, err
}

func (s *session) run(ctx context.Context, o order) (app.Report, error) {
	if s.project == nil {
		s.Finished = func(id string, status engine.Status, count, of int) {
			s.Progress(
				fmt.Sprintf("[%s] %s (stack %d of %d)", id, paintFor(os.Stderr).status(string(status)), count, of),
			)
		}
		return s.Run(ctx, s.target, o.Saving)
	}
	s.project.Destroy = o.Destroy
	if o.Saving.Path != "" {
		o.Saving.Path = filepath.Join(o.Saving.Path, planFile)
	}
	ran, err := s.Run(ctx, *s.project, o.Saving)
	// It holds secrets, and cannot be applied again.
	if err == nil && !o.Saving.PlanOnly && o.Saving.Path != "" {
		err = os.Remove(o.Saving.Path)
	}
	return ran, err
}

func (s *session) writeReport(ctx context.Context, o order, digest string, rows report.Rows) error {
	document := report.Document{Digest: digest, Applied: !o.DryRun, Warnings: s.warnings}
	if s.project != nil {
		document.Commit = s.Commit(ctx, s.project.Dir)
		document.Rows = rows
	} else {
		document.Commit = s.Commit(ctx, s.target.Base)
		document.AddDeployment(s.target.Name, slices.Clone(rows))
	}
	return s.WriteReport(ctx, document)
}
