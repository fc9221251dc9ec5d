package gitops

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
)

func TestARunIsSkippedOnlyWithinTheIntervalOfTheSameWork(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	now := time.Now()
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 2000 {
		settings := deployment.Gitops{
			MinInterval: time.Duration(random.IntN(3)) * time.Hour,
			GitTriggers: random.IntN(2) == 0,
		}
		age := time.Duration(random.IntN(8)) * 30 * time.Minute
		last := NewRecord(pick("apply", "plan"), now.Add(-age), map[string]string{"repo": pick("a", "b")})
		run := NewRecord(pick("apply", "plan"), now, map[string]string{"repo": pick("a", "b")})
		triggered := settings.GitTriggers && last.Commits["repo"] != run.Commits["repo"]
		due := age >= settings.MinInterval || last.Command != run.Command || triggered
		if reason := ReasonToSkip(settings, &last, run); (reason == "") != due {
			t.Fatalf("%+v, after %+v, with %+v: %q", run, last, settings, reason)
		}
		if reason := ReasonToSkip(settings, nil, run); reason != "" {
			t.Fatalf("the first run was skipped: %s", reason)
		}
	}
}

func TestARecordFromTheFarFutureStopsNothing(t *testing.T) {
	last := NewRecord("apply", time.Now().AddDate(1, 0, 0), nil)
	run := NewRecord("apply", time.Now(), nil)
	if reason := ReasonToSkip(deployment.Gitops{MinInterval: time.Hour}, &last, run); reason != "" {
		t.Fatal(reason)
	}
}

func TestVersionOneOfTheRecordOpens(t *testing.T) {
	stored := `{"version":1,"command":"apply","started":"2026-01-02T03:04:05Z","commits":{"0123456789abcdef":"c0ffee"}}`
	want := Record{
		1,
		"apply",
		time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		map[string]string{"0123456789abcdef": "c0ffee"},
	}
	if got, err := parseRecord([]byte(stored), "here"); err != nil || !reflect.DeepEqual(*got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
}
