package app

import (
	"context"
	"strings"

	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/report"
)

// Rows gives each stack as people see it, with secrets masked.
func (a *App) Rows(stacks []engine.Result) (rows report.Rows) {
	for _, result := range stacks {
		row := report.Row{
			Name: result.ID, Status: string(result.Status()), Note: a.Secrets.Redact(result.Message()), Changed: result.Changed,
			Preview: result.Status() == engine.Deferred, NewState: result.OnNewState(), Outputs: result.Outputs,
		}
		if result.Changed {
			row.Written = result.Written
		}
		if result.Plan != nil {
			row.SetPlan(result.Plan.Summary(a.Secrets))
			row.ChangedOutputs = result.Plan.ChangedOutputs
			for _, finding := range result.Plan.Findings {
				row.Findings = append(row.Findings, report.Finding{Denies: finding.Denies, Message: a.Secrets.Redact(finding.Message)})
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// Commit is that of the checkout that holds dir, if there is one.
func (a *App) Commit(ctx context.Context, dir string) string {
	path, err := process.Find("git", a.Env)
	if err != nil {
		return ""
	}
	run, _ := process.Program{Path: path, Dir: dir, Env: a.Env}.Run(ctx, nil, "rev-parse", "--verify", "--quiet", "HEAD")
	return strings.TrimSpace(run.Stdout)
}
