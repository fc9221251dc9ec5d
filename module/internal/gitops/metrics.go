package gitops

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
)

// pushMetrics tells of a run that ended at now. It POSTs, so a metric that this run does not know keeps its last value.
func (r run) pushMetrics(ctx context.Context, outcome Outcome, now time.Time) error {
	settings := r.settings.Metrics
	c, err := newClient(settings.Auth, requestTimeout)
	if err != nil {
		return err
	}
	push := func(body string, labels ...string) error {
		address := settings.URL + "/metrics"
		for pair := range slices.Chunk(append([]string{"job", settings.Job, "command", r.settings.Command}, labels...), 2) {
			if pair[1] != "" {
				address += "/" + pair[0] + "@base64/" + base64.RawURLEncoding.EncodeToString([]byte(pair[1]))
			}
		}
		_, err := c.send(ctx, http.MethodPost, address, []byte(body), func(request *http.Request) {
			request.Header.Set("Content-Type", "text/plain; version=0.0.4")
			if c.login != nil {
				request.SetBasicAuth(c.login.Name, c.login.Password)
			}
		})
		return err
	}
	if err := push(r.metrics(outcome, now), "deployment", r.target.Name, "selection", r.selection()); err != nil ||
		!settings.TerracdTimestamp {
		return err
	}
	// terracd 0.15 gave it the second name.
	var body strings.Builder
	for _, name := range []string{"terracd_timestamp_seconds", "terracd_command_timestamp_seconds"} {
		fmt.Fprintf(&body, "# TYPE %s gauge\n%[1]s %d\n", name, now.Unix())
	}
	return push(body.String(), "result", outcome.Result)
}

func (r run) metrics(outcome Outcome, now time.Time) string {
	var text strings.Builder
	gauge := func(name, help string, samples ...string) {
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
		for _, sample := range samples {
			text.WriteString(name + sample + "\n")
		}
	}
	var results []string
	for _, result := range []string{deployment.Success, deployment.Failure, deployment.Skip} {
		results = append(
			results,
			fmt.Sprintf(`{result=%q} %d`, result, map[bool]int{true: 1}[result == outcome.Result]),
		)
	}
	gauge("tfgate_run_result", "1 for the result of the last run.", results...)
	gauge("tfgate_run_timestamp_seconds", "When the last run ended.", fmt.Sprint(" ", now.Unix()))
	gauge(
		"tfgate_run_duration_seconds",
		"How long the last run took.",
		fmt.Sprintf(" %.3f", now.Sub(r.started).Seconds()),
	)
	if outcome.Result == deployment.Success {
		gauge("tfgate_success_timestamp_seconds", "When a run last succeeded.", fmt.Sprint(" ", now.Unix()))
	}
	if outcome.Pending != nil {
		gauge("tfgate_pending_changes", "Changes that are planned and not applied.", fmt.Sprint(" ", *outcome.Pending))
	}
	return text.String()
}
