package gitops

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/digest"
)

// Run is one iteration.
type Run struct {
	Deployment *deployment.Deployment
	// ID is the start time and the host. It names the holder of a lock.
	ID      string
	Started time.Time
	// selection is empty for the whole deployment.
	selection string
}

// NewID starts a run now.
func NewID() string {
	host, _ := os.Hostname() // it only helps a reader
	return time.Now().UTC().Format(time.RFC3339Nano) + " on " + host
}

// Resume returns the run of this id.
func Resume(id string, d *deployment.Deployment, environments, stacks []string) (Run, error) {
	stamp, _, _ := strings.Cut(id, " ")
	started, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil {
		return Run{}, fmt.Errorf("%q is no run id; use the one that the step start returns", id)
	}
	run := Run{Deployment: d, ID: id, Started: started}
	if len(environments)+len(stacks) > 0 {
		run.selection = strings.Join(slices.Sorted(slices.Values(environments)), ",") + ":" + strings.Join(slices.Sorted(slices.Values(stacks)), ",")
	}
	return run, nil
}

// name gives each selection a record and a lock of its own, so a run of dev never stands for one of prod.
func (r Run) name() string {
	if r.selection == "" {
		return r.Deployment.Name
	}
	return r.Deployment.Name + "." + digest.OfValues(r.selection)[:12]
}

// Claim is what a store says when a run asks for its turn.
type Claim struct {
	// Busy says who has the turn, if another run has.
	Busy string
	// Last is nil before the first success.
	Last *Record
}
