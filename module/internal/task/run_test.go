package task

import (
	"fmt"
	"strings"
	"testing"
)

func TestOptionsAboutSavedPlans(t *testing.T) {
	digest := new("abc")
	for _, c := range []struct {
		options    runOptions
		path, want string
	}{
		{runOptions{State: "present"}, "", "{Path: PlanOnly:false Digest: "},
		{runOptions{State: planned, Destroy: true}, "p", "{Path:/dir/p PlanOnly:true Digest: "},
		{runOptions{State: absent, PlanDigest: digest}, "/p", "{Path:/p PlanOnly:false Digest:abc "},
		{runOptions{State: planned}, "", `needs the option "plan_file"`},
		{runOptions{State: "present", Destroy: true}, "", "use state: absent"},
		{runOptions{State: "present", PlanDigest: digest}, "", `"plan_digest" needs "plan_file"`},
		{runOptions{State: planned, PlanDigest: digest}, "p", "and state present or absent"},
		{runOptions{State: "present", Report: "report.pdf"}, "", ".html"},
	} {
		saving, err := c.options.saving("plan_file", c.path, "/dir")
		got := fmt.Sprintf("%+v", saving)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v with %q: got %s, want %s", c.options, c.path, got, c.want)
		}
	}
}
