package rollout

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/evidence"
)

// Skipping says when a stack that nothing can have touched is not planned.
type Skipping struct {
	OnlyChanged bool
	// MaxAge is how old the last real run may be.
	MaxAge time.Duration
	// ForDrift is set for a run that looks for changes made outside, which only a plan can see.
	ForDrift bool
}

// DefaultMaxAge is that of a run that names none.
const DefaultMaxAge = 24 * time.Hour

func (r *Rollout) maySkip() bool {
	return r.request.OnlyChanged && !r.request.ForDrift && !r.destroying()
}

// skip sets the stack aside if the evidence allows, and otherwise notes why it is planned. Its inputs are settled.
func (r *Rollout) skip(ctx context.Context, u *unit) bool {
	if !r.request.OnlyChanged {
		return false
	}
	last := r.history.entries[u.ID].Evidence
	if reason := r.reasonToPlan(ctx, u, last); reason != "" {
		u.result.Reason, u.result.Outputs = "planned: "+reason, nil
		return false
	}
	layout := "15:04"
	if since := last.Time.Local(); since.Format(time.DateOnly) != time.Now().Format(time.DateOnly) {
		layout = "2006-01-02 15:04"
	}
	u.result.SetAside(Skipped, "skipped: nothing changed since "+last.Time.Local().Format(layout))
	r.guardPassedSecrets(u)
	return true
}

const noRecord = "no real run has left a record of it"

func (r *Rollout) reasonToPlan(ctx context.Context, u *unit, last *evidence.Record) string {
	switch {
	case r.destroying():
		return "a destroy skips nothing"
	case r.request.ForDrift:
		return "a drift run skips nothing"
	case r.deployment.Ledger.Off:
		return "the ledger is off"
	case u.AlwaysApply:
		return "it has always_apply"
	case u.substitute != nil || len(u.hooks) > 0:
		return "it runs a script"
	case r.markOf(u) != nil:
		return "it is part of this sequence of rounds"
	case last == nil:
		return noRecord
	case time.Since(last.Time).Abs() > r.request.MaxAge:
		return fmt.Sprintf("its last real run is older than %s", r.request.MaxAge)
	}
	if former, err := r.formerOrigin(u); former != nil || err != nil {
		return "its state has another address"
	}
	state, err := r.pull(ctx, u)
	var now evidence.Evidence
	if err == nil {
		now, err = r.gather(ctx, u, last.Scope)
	}
	if err != nil {
		return firstLine(err.Error())
	}
	return now.Seal(state).Difference(*last)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
