package app

import (
	"context"
	"fmt"

	"github.com/tfgate/tfgate/module/internal/checkout"
	"github.com/tfgate/tfgate/module/internal/engine"
	"github.com/tfgate/tfgate/module/internal/report"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// Rows gives each stack as people see it. Whatever prints or writes them masks them.
func (a *App) Rows(stacks []engine.Result) (rows report.Rows) {
	for _, result := range stacks {
		row := report.Row{
			Name: result.ID, Status: string(result.Shown()), Note: result.Message(), Changed: result.Changed,
			Preview: result.Status() == engine.Deferred, Covered: result.Covered != nil,
			NewState: result.OnNewState(), Outputs: result.Outputs,
		}
		if result.Changed {
			row.Written = result.Written
		}
		if result.Plan != nil {
			row.SetPlan(result.Plan.Summary())
			row.ChangedOutputs = result.Plan.ChangedOutputs
			for _, finding := range result.Plan.Findings {
				row.Findings = append(row.Findings, report.Finding{Denies: finding.Denies, Message: finding.Message})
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

// WriteReport writes the run's ReportFile.
func (a *App) WriteReport(ctx context.Context, document report.Document) error {
	a.KeepOutOfGit(ctx, a.ReportFile)
	if err := secret.Masked(a.Secrets, document).Write(a.ReportFile); err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

// KeepOutOfGit serves a file with values in it, which may lie in a checkout.
func (a *App) KeepOutOfGit(ctx context.Context, path string) {
	checkout.KeepOut(ctx, a.Env, path, "")
}
