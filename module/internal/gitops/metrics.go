package gitops

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
)

// Outcome is how a run ended.
type Outcome struct {
	Result string `json:"result"`
	// Pending counts the changes that are planned and not applied. It is nil if the run cannot tell.
	Pending *int `json:"pending_changes"`
}

// MetricsRequests returns the pushes for a run that ended at now.
// They are POSTs, so a metric that this run does not know keeps its last value.
func (r Run) MetricsRequests(outcome Outcome, now time.Time) ([]Request, error) {
	settings, command := r.Deployment.Gitops.Metrics, r.Deployment.Gitops.Command
	user, err := readLogin(settings.Auth)
	if err != nil {
		return nil, err
	}
	push := func(body string, labels ...string) Request {
		request := Request{
			Purpose: "The push of metrics", Method: "POST", URL: settings.URL + "/metrics", Body: body,
			Headers: map[string]string{"Content-Type": "text/plain; version=0.0.4"}, TLS: tlsOf(settings.Auth),
		}
		labels = append([]string{"job", settings.Job, "command", command}, labels...)
		for i := 0; i < len(labels); i += 2 {
			if labels[i+1] != "" {
				request.URL += "/" + labels[i] + "@base64/" + base64.RawURLEncoding.EncodeToString([]byte(labels[i+1]))
			}
		}
		if user != nil {
			request.Headers["Authorization"] = user.basic()
		}
		return request
	}
	requests := []Request{push(r.metrics(outcome, now), "deployment", r.Deployment.Name, "selection", r.selection)}
	if settings.TerracdTimestamp {
		body := fmt.Sprintf("# TYPE terracd_timestamp_seconds gauge\nterracd_timestamp_seconds %d\n", now.Unix())
		requests = append(requests, push(body, "result", outcome.Result))
	}
	return requests, nil
}

func (r Run) metrics(outcome Outcome, now time.Time) string {
	var text strings.Builder
	gauge := func(name, help string, samples ...string) {
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
		for _, sample := range samples {
			text.WriteString(name + sample + "\n")
		}
	}
	var results []string
	for _, result := range []string{deployment.Success, deployment.Failure, deployment.Skip} {
		results = append(results, fmt.Sprintf(`{result=%q} %d`, result, map[bool]int{true: 1}[result == outcome.Result]))
	}
	gauge("tfgate_run_result", "1 for the result of the last run.", results...)
	gauge("tfgate_run_timestamp_seconds", "When the last run ended.", fmt.Sprint(" ", now.Unix()))
	gauge("tfgate_run_duration_seconds", "How long the last run took.", fmt.Sprintf(" %.3f", now.Sub(r.Started).Seconds()))
	if outcome.Result == deployment.Success {
		gauge("tfgate_success_timestamp_seconds", "When a run last succeeded.", fmt.Sprint(" ", now.Unix()))
	}
	if outcome.Pending != nil {
		gauge("tfgate_pending_changes", "Changes that are planned and not applied.", fmt.Sprint(" ", *outcome.Pending))
	}
	return text.String()
}
