package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/inputs"
	"github.com/tfgate/tfgate/module/internal/plan"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
	"github.com/tfgate/tfgate/module/internal/tree"
	"github.com/tfgate/tfgate/module/internal/workdir"
)

// A stack that ran in a copy before, as every stack did up to tfgate 1.1, has files there, and may have the copy's path
// in its state. Neither may change its plan without a word.

// bringWrittenHome moves those files into the stack's own folder. A dry run only borrows them, and returns their paths.
func bringWrittenHome(ctx context.Context, s *site, set inputs.Set) (borrowed map[string]string, err error) {
	if !s.copy.HasRun() {
		return nil, nil
	}
	written := s.copy.WrittenFiles()
	// The plan makes these anew.
	for _, write := range set.Writes {
		if write.AtPlan {
			delete(written, write.Path)
		}
	}
	if err := checkNoRival(s, written); err != nil {
		return nil, err
	}
	if err := checkNoNamesake(s, set, written); err != nil {
		return nil, err
	}
	if s.n.run.dryRun() {
		if len(written) > 0 {
			s.n.Warnf(
				"it runs in its own folder now, so a real run moves there what earlier runs wrote in its copy: %s",
				labelled(s, slices.Sorted(maps.Keys(written))),
			)
		}
		return written, nil
	}
	// A turn first removes what a killed dry run has borrowed under the same names.
	turn, err := workdir.Enter(ctx, s.home(), workdir.Needs{Alone: true}, func() {})
	if err != nil {
		return nil, err
	}
	carried, err := s.copy.Carry(slices.Sorted(maps.Keys(written)))
	if len(carried) > 0 {
		s.n.Warnf("it runs in its own folder now, so what earlier runs wrote in its copy was moved there: %s",
			labelled(s, carried))
	}
	return nil, errors.Join(err, turn.Leave())
}

func labelled(s *site, names []string) string {
	var labels []string
	for _, name := range names {
		labels = append(labels, s.label(name))
	}
	return listed(labels)
}

// checkNoRival refuses to give one folder the different files that two stacks each had under one name.
func checkNoRival(s *site, written map[string]string) error {
	if len(written) == 0 || s.n.Copy != nil {
		return nil
	}
	for _, other := range s.n.run.nodes {
		if other == s.n || other.tracked.Source != s.n.tracked.Source || wantsCopy(other.Definition) {
			continue
		}
		theirs := workdir.WrittenUnder(s.n.run.rootOf(other.ID))
		for _, name := range slices.Sorted(maps.Keys(written)) {
			if theirs[name] != "" && !tree.SameContent(written[name], theirs[name]) {
				return refusal(
					fmt.Sprintf("it and %s each have a %s of their own, which earlier runs wrote in their copies, "+
						"and one folder cannot hold both; set copy: true on the stack", other.ID, s.label(name)),
				)
			}
		}
	}
	return nil
}

// checkNoNamesake refuses to show the stack another file than the one that it has read or kept so far.
func checkNoNamesake(s *site, set inputs.Set, written map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		path := tree.From(s.home(), name)
		matters := set.Takes(path) || slices.Contains(set.Owned(), path)
		if s.n.Copy == nil && matters && tree.IsFile(path) && !tree.SameContent(written[name], path) {
			return refusal(fmt.Sprintf("earlier runs wrote %s in its copy, and your tree has another; "+
				"set copy: true on the stack to keep that one, or copy: false to use yours", s.label(name)))
		}
	}
	return nil
}

// refusal is a guard's, which the real run meets too.
func refusal(message string) error { return reworded{errOwnFault, message} }

// checkFormerPath refuses a plan that changes something only because the stack's folder has another path now.
func checkFormerPath(n *node, set inputs.Set, planned *stack.Planned) error {
	if n.site.inCopy || n.Copy != nil || n.destroys() || !planned.HasChanges || !set.UsesPlace {
		return nil
	}
	for _, id := range slices.Concat([]string{n.ID}, n.tracked.Entry().FormerIDs, n.FormerIDs()) {
		// Whichever agent made the state, its copy had this in its path.
		part := "/work/" + n.run.deployment.Name + "/" + folderNameOf(id) + "/files/"
		if address := losing(planned, part); address != "" {
			return refusal(fmt.Sprintf("%s holds the path of the copy that the stack ran in before, "+
				"from path.cwd or abspath(), and would change now that it runs in its own folder; "+
				"set copy: true on the stack to keep that path, or copy: false to accept the change", address))
		}
	}
	if entry := n.tracked.Entry(); entry.Resources > 0 && !entry.InPlace && planned.Existing > 0 {
		n.Warn("it runs in its own folder now, so a value that is made from path.cwd or abspath() " +
			"may be among its changes; copy: true keeps the former path")
	}
	return nil
}

// losing names something that has this text now, and that the plan takes it from.
func losing(planned *stack.Planned, text string) string {
	mayBeMasked := planned.StateHolds(text)
	for _, change := range planned.Changes {
		before := append([]byte(change.Address), change.Before...)
		isMasked := mayBeMasked && bytes.Contains(change.Before, []byte(secret.Mask))
		losesText := bytes.Count(before, []byte(text)) > bytes.Count(change.After, []byte(text))
		if change.Action() != plan.Read && (isMasked || losesText) {
			return change.Address
		}
	}
	for _, name := range planned.ChangedOutputs {
		if strings.Contains(fmt.Sprint(planned.Present[name].Value), text) {
			return "the output " + name
		}
	}
	return ""
}
