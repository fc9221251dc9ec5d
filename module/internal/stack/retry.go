package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/terraform"
)

// Retry says which of Terraform's failures are worth another attempt.
type Retry struct {
	Errors []string `json:"errors"`
	// Attempts counts the first one too.
	Attempts *int      `json:"attempts"`
	Delay    *Duration `json:"delay"`
}

const (
	defaultAttempts = 3
	defaultDelay    = 5 * time.Second
)

// Validate comes before Do.
func (r Retry) Validate() error {
	switch {
	case len(r.Errors) == 0 && (r.Attempts != nil || r.Delay != nil):
		return errors.New("retry needs errors, the patterns of the failures to try again after")
	case r.Attempts != nil && *r.Attempts < 1:
		return errors.New("retry.attempts must be at least 1")
	}
	for _, pattern := range r.Errors {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("retry.errors: %w", err)
		}
	}
	return nil
}

// errSpent is in the failure of an approved plan that has changed something, and so cannot be applied again.
var errSpent = errors.New("it is not retried, since part of the approved plan was applied; " + planAgain)

// Do repeats attempt while it fails in such a way.
func (r Retry) Do(ctx context.Context, observer Observer, attempt func() error) error {
	attempts := *cmp.Or(r.Attempts, new(defaultAttempts))
	delay := cmp.Or(r.Delay, &Duration{defaultDelay}).Duration
	for number := 1; ; number++ {
		err := attempt()
		if number == attempts || !r.covers(err) || errors.Is(err, errSpent) {
			return err
		}
		observer.Warnf(
			"attempt %d of %d failed, and is made again: %.300s",
			number,
			attempts,
			oneLine(observer.Secrets.Redact(err.Error())),
		)
		observer.Progress(fmt.Sprintf("Attempt %d of %d failed; trying again in %s", number, attempts, delay))
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}

// covers also reads the message as one line, since Terraform wraps it.
func (r Retry) covers(err error) bool {
	failure, isTerraforms := errors.AsType[*terraform.Failure](err)
	return isTerraforms && failure.Kind != terraform.Stopped &&
		slices.ContainsFunc(r.Errors, func(pattern string) bool {
			matches := regexp.MustCompile(pattern).MatchString
			return matches(failure.Error()) || matches(oneLine(failure.Error()))
		})
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// markIfSpent keeps a saved plan from a second attempt, unless the first has surely changed nothing.
func (s *Stack) markIfSpent(ctx context.Context, outcome Outcome, failure error) error {
	if !s.config.Retry.covers(failure) {
		return failure
	}
	state, err := s.State(ctx)
	if err != nil || len(outcome.Done) > 0 || outcome.Plan.Stored.Sealed || outcome.Plan.CheckFresh(state) != nil {
		return fmt.Errorf("%w\n%w", failure, errSpent)
	}
	return failure
}

// After adds what an earlier attempt did.
func (o Outcome) After(earlier Outcome) Outcome {
	o.Done = slices.Concat(earlier.Done, o.Done)
	o.Hosts = slices.Concat(earlier.Hosts, o.Hosts)
	o.Changed = o.Changed || len(earlier.Done) > 0
	return o
}
