package engine

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/inputs"
)

// skipIfUntouched sets the stack aside if the evidence allows, and otherwise notes why it is planned.
func skipIfUntouched(ctx context.Context, n *node) bool {
	if !n.run.OnlyChanged {
		return false
	}
	last := n.tracked.Entry().Evidence
	if reason := reasonToPlan(ctx, n, last); reason != "" {
		n.result.Reason = "planned: " + reason
		n.result.Outputs = nil
		return false
	}
	since := last.Time.Local()
	layout := "15:04"
	if since.Format(time.DateOnly) != time.Now().Format(time.DateOnly) {
		layout = "2006-01-02 15:04"
	}
	n.result.SetAside(Skipped, "skipped: nothing changed since "+since.Format(layout))
	n.guardPassedSecrets()
	return true
}

const (
	noRecord     = "no real run has left a record of it"
	hasPlanHooks = "it has a hook that runs with each plan"
)

func reasonToPlan(ctx context.Context, n *node, last *inputs.Record) string {
	switch c := n.run; {
	case n.destroys():
		return "a destroy skips nothing"
	case c.ForDrift:
		return "a drift run skips nothing"
	case c.deployment.Ledger.Off:
		return "the ledger is off"
	case reasonToApplyAnyway(n) != "":
		return reasonToApplyAnyway(n)
	case n.scripts.exist():
		return "it runs a script"
	case n.hasHooksAroundPlan() && !n.SkipWithDataSources:
		return hasPlanHooks
	case last == nil:
		return noRecord
	case time.Since(last.Time).Abs() > c.MaxAge:
		return fmt.Sprintf("its last real run is older than %s", c.MaxAge)
	case n.tracked.Address.Name != "" && n.tracked.MayBeElsewhere():
		return "its state has another address"
	}
	difference, err := differenceFrom(ctx, n, *last)
	if err != nil {
		return firstLine(err.Error())
	}
	return difference
}

func differenceFrom(ctx context.Context, n *node, last inputs.Record) (string, error) {
	state, err := n.pull(ctx)
	if err != nil {
		return "", err
	}
	if n.site.inCopy {
		if err := n.site.fillCopy(ctx, inputs.Outside(last.Reads)); err != nil {
			return "", err
		}
	}
	now, err := gather(ctx, n, last.Scope)
	return now.Seal(state).Difference(last), err
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
