package app

import (
	"context"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/report"
)

// Rows gives each stack as people see it, with secrets masked.
func (a *App) Rows(stacks []engine.Result) (rows report.Rows) {
	for _, result := range stacks {
		row := report.Row{
			Name: result.ID, Status: string(result.Shown()), Note: a.Secrets.Redact(result.Message()), Changed: result.Changed,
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
	return checkout.Find(dir, a.Env).Commit(ctx)
}
