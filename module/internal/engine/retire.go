package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/revive"
	"github.com/tfgate/tfgate/module/internal/terraform"
)

// A stack that retire names is destroyed in the run that applies the others, through the same plan, gate and approval.

// isRetiredAlone is true if the run applies the other stacks.
func (n *node) isRetiredAlone() bool { return n.destroys() && !n.run.destroying() }

// mayHaveLeft reports whether a word of the selection may mean a stack that only the ledger knows.
func (c *common) mayHaveLeft(word string) bool {
	word = strings.Trim(word, "+")
	d := c.deployment
	isRetired := d.Retires(word) ||
		slices.ContainsFunc(d.Retire, func(id string) bool { return deployment.Means(word, id) })
	return (isRetired || c.ByHand) && !d.IsAtHand(c.Environments, word)
}

// mayRetire reports whether the selection reaches a stack. As in a destroy, one that is in none of the chosen
// environments must be named.
func (c *common) mayRetire(id string) bool {
	environment, _ := deployment.SplitID(id)
	meansIt := func(word string) bool { return deployment.Means(strings.Trim(word, "+"), id) }
	isNamed := slices.ContainsFunc(c.Stacks, meansIt)
	if c.hasChosen(environment) {
		return len(c.Stacks) == 0 || isNamed || c.byID[id] != nil
	}
	return isNamed && environment == "" || slices.Contains(c.Stacks, id)
}

// surveyForRetiring puts the retired stacks in their order, and reads their inputs while those are still there.
func surveyForRetiring(ctx context.Context, c *common) error {
	var ids []string
	isConsumed := map[string]bool{}
	for _, n := range c.selected() {
		if !n.Retired {
			continue
		}
		ids = append(ids, n.ID)
		for _, taken := range n.Takes() {
			isConsumed[taken.Stack] = true
		}
	}
	if len(ids) == 0 {
		return nil
	}
	formerly, err := formerDependents(c, ids)
	if err != nil {
		return err
	}
	isAmongThem := func(id string) bool { return slices.Contains(ids, id) }
	if err := c.history.CheckOrphansSurvive(c.graph, isAmongThem); err != nil {
		return err
	}
	c.graph = c.graph.Retiring(ids, formerly)
	c.sortNodes()
	err = c.schedule(ctx, unordered, func(n *node) error {
		if !isConsumed[n.ID] {
			return nil
		}
		return n.readOutputs(ctx)
	})
	for _, id := range ids {
		c.byID[id].inputsErr = resolveInputs(c.byID[id])
	}
	return err
}

// formerDependents lists who needed these stacks at its last apply. It fails if any would go on needing one.
func formerDependents(c *common, ids []string) (edges []graph.Edge, err error) {
	for _, n := range c.nodes {
		needs := c.graph.Node(n.ID).Needs
		entry := n.tracked.Entry()
		for _, id := range ids {
			leadsToIt := func(link stateLink) bool { return link.from == id && link.isExact }
			readsIt := slices.ContainsFunc(n.links.states, leadsToIt)
			neededIt := slices.Contains(entry.Needs, id) && entry.Resources > 0
			switch {
			case readsIt && !n.Retired:
				return nil, fmt.Errorf(
					"nothing was retired: %s reads the state of %s; retire it too, or take that away",
					n.ID,
					id,
				)
			case neededIt && !n.isSelected:
				return nil, fmt.Errorf(
					"nothing was retired: %s depended on %s when it was last applied; select it too",
					n.ID,
					id,
				)
			case neededIt || n.Retired && slices.Contains(needs, id):
				edges = append(edges, graph.Edge{Dependent: n.ID, Needed: id})
			}
		}
	}
	return edges, nil
}

// reviveRetired defines the stacks that have left the file, and that the run is to retire.
func (r *Run) reviveRetired(ctx context.Context) (revived []*deployment.Definition, err error) {
	if r.ByHand {
		return r.reviveForCommand(ctx)
	}
	d := r.deployment
	var wanted []string
	r.retired = nil
	for _, id := range r.history.AbsentIDs() {
		switch {
		case !d.Retires(id) || !r.mayRetire(id):
		case r.history.IsOrphan(id):
			wanted = append(wanted, id)
		case !r.history.Entry(id).MayHaveResources():
			r.retired = append(r.retired, id)
		}
	}
	// A ledger that only another agent has may know it.
	for _, word := range d.Retire {
		environment, _ := deployment.SplitID(word)
		isKnown := d.Has(word) ||
			slices.ContainsFunc(r.history.AbsentIDs(), func(id string) bool { return deployment.Means(word, id) })
		mayBeSelected := r.mayRetire(word) || environment == "" && len(r.Stacks) == 0
		if !isKnown && mayBeSelected && !r.history.NoteIfFirstRun(word) {
			wanted = append(wanted, word)
		}
	}
	for _, word := range wanted {
		found, err := r.reviver().Revive(ctx, word, r.history.Entry(word))
		// With some environments left out, a name may be that of a stack in one of those.
		mayBeElsewhere := !r.history.IsOrphan(word) && !r.mayRetire(word)
		if err != nil && (!errors.Is(err, revive.ErrNotFound) || !mayBeElsewhere) {
			return nil, err
		}
		for _, s := range found {
			isNew := !slices.ContainsFunc(revived, func(other *deployment.Definition) bool { return other.ID == s.ID })
			switch {
			case !isNew || r.byID[s.ID] != nil || !r.mayRetire(s.ID):
			case !r.history.IsOrphan(s.ID) && hasGivenAwayItsAddress(d, s):
				r.retired = append(r.retired, s.ID)
			default:
				revived = append(revived, s)
			}
		}
	}
	return revived, nil
}

// hasGivenAwayItsAddress is true if a stack of today's file has the very address that was written for the old one.
func hasGivenAwayItsAddress(d *deployment.Deployment, old *deployment.Definition) bool {
	address := func(s *deployment.Definition) string {
		settings := s.Backend.Derived(s.Backend.Type)
		maps.Copy(settings, s.Backend.Config)
		return terraform.AddressOf(s.Backend.Type, settings, s.Settings.Workspace, nil).Name
	}
	return len(old.Backend.Config) > 0 && slices.ContainsFunc(d.Stacks, func(s *deployment.Definition) bool {
		return s.Backend.Type == old.Backend.Type && address(s) == address(old)
	})
}

// checkNotRenamed refuses to destroy a stack that has only just been given a name which retire still lists.
func checkNotRenamed(n *node) error {
	former := n.tracked.RenamedFrom()
	if !n.Retired || former == "" || n.Revival != nil || n.run.deployment.Retires(former) {
		return nil
	}
	return refusal(fmt.Sprintf("it is moved from %s, and retire would destroy it under its new name; "+
		"take %s out of retire, or list %[1]s there too", former, n.Name))
}

// hintAtRevival follows any failure of a stack whose definition cannot be edited.
func hintAtRevival(n *node) string {
	if n.Revival == nil || !n.Retired {
		return ""
	}
	return fmt.Sprintf("\nCommit %.12s defines it. To give it a stub, a variable or a file that git does not have, "+
		"put it back in the file until it is retired", n.Revival.Commit)
}

func (r *Run) reviver() revive.Reviver {
	return revive.Reviver{
		Today: r.deployment, Checkout: r.history.Checkout, Clones: filepath.Join(r.workDir, "git"),
		Render: func(commit, text string) (string, error) {
			return r.Render(deployment.AsTemplate(commit, nil), r.deployment.File, text)
		},
	}
}

// reviveForCommand reaches an orphan by its last definition or, if there is none, by its backend alone.
func (r *Run) reviveForCommand(ctx context.Context) ([]*deployment.Definition, error) {
	if !r.mayHaveLeft(r.Stacks[0]) {
		return nil, nil
	}
	id, err := r.orphanNamed(r.Stacks[0])
	if err != nil {
		return nil, err
	}
	r.Stacks = []string{id}
	revived, err := r.reviver().Revive(ctx, id, r.history.Entry(id))
	if !errors.Is(err, revive.ErrNotFound) {
		return revived, err
	}
	dir := filepath.Join(r.workDir, "work", ".stand-in")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	standIn := r.history.StandIn(id, dir)
	standIn.Copy = new(true)
	return []*deployment.Definition{
		standIn,
	}, renameio.WriteFile(filepath.Join(dir, "main.tf"), []byte("terraform {}\n"), 0o644)
}

// IsOrphan reports whether a name or an id means one stack that has left the file with resources.
func (r *Run) IsOrphan(word string) bool {
	_, err := r.orphanNamed(word)
	return err == nil
}

// orphanNamed finds the one that a name or an id means in the chosen environments.
func (c *common) orphanNamed(word string) (string, error) {
	var ids []string
	for _, orphan := range c.history.Orphans() {
		environment, _ := deployment.SplitID(orphan.ID)
		if word == orphan.ID || deployment.Means(word, orphan.ID) && (environment == "" || c.hasChosen(environment)) {
			ids = append(ids, orphan.ID)
		}
	}
	switch len(ids) {
	case 0:
		_, err := c.deployment.One(c.Environments, word)
		return "", err
	case 1:
		return ids[0], nil
	}
	return "", fmt.Errorf("%s means several stacks; choose from %s", word, strings.Join(ids, ", "))
}

// startAgainWith prepares the run anew, so that all its locks are taken in the one order.
func (r *Run) startAgainWith(ctx context.Context, revived []*deployment.Definition) error {
	grown, err := r.deployment.With(revived, r.history.PresentID)
	if err != nil {
		return err
	}
	retired := r.retired
	r.Close()
	again, err := Prepare(ctx, grown, r.Request, r.Observer)
	if err != nil {
		return err
	}
	*r = *again
	r.retired = retired
	return r.history.Read(ctx)
}
