package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/suggest"
)

// Rule forbids operations on the resources that it matches. An empty field matches all.
type Rule struct {
	Address    string   `json:"address"`
	Operations []string `json:"operations,omitempty"`
	Provider   string   `json:"provider,omitempty"`
}

var operations = []string{Create, Update, Delete}

// Validate refuses a rule that could never match, since it would protect nothing.
func (r Rule) Validate() error {
	if strings.TrimSpace(r.Address) == "" {
		return errors.New(`a rule needs an address; "*" matches every resource`)
	}
	for _, operation := range r.Operations {
		if !slices.Contains(operations, operation) {
			return fmt.Errorf("unknown operation %q%s", operation, suggest.Hint(operation, operations))
		}
	}
	return nil
}

// pattern matches the address itself and what lies within it: a resource's instances, and a module's content.
func (r Rule) pattern() *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSpace(r.Address), ""))
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(quoted, `\*`, `.*`) + `([\[.].*)?$`)
}

func (r Rule) forbids(change Change) bool {
	forbidden := r.Operations
	if len(forbidden) == 0 {
		forbidden = operations
	}
	// The same provider is on another registry under OpenTofu.
	provider := strings.TrimPrefix(strings.TrimPrefix(r.Provider, "registry.terraform.io/"), "registry.opentofu.org/")
	return slices.ContainsFunc(forbidden, change.does) && (provider == "" || strings.HasSuffix("/"+change.Provider, "/"+provider))
}

// Gate is the policy that a plan must pass before it is saved or applied.
type Gate struct {
	// CheckDestroy refuses deletes, and allows replacements.
	CheckDestroy bool
	Forbid       []Rule
}

// Allow returns an error that lists each change that the gate refuses.
func (g Gate) Allow(planned *Plan) error {
	if planned.Opaque && planned.HasChanges && (g.CheckDestroy || len(g.Forbid) > 0) {
		return errors.New("check_destroy and forbid cannot judge a plan that the backend does not hand over; " +
			"use a cloud block in place of the remote backend, or a policy on the server")
	}
	var refusals []string
	for _, change := range planned.Changes {
		if g.CheckDestroy && change.Action() == Delete {
			refusals = append(refusals, "check_destroy refuses to delete "+change.Address)
		}
	}
	for _, rule := range g.Forbid {
		pattern := rule.pattern()
		for _, change := range planned.Changes {
			// A moved block does not lift the protection of the old address.
			matches := pattern.MatchString(change.Address) || change.PreviousAddress != "" && pattern.MatchString(change.PreviousAddress)
			if matches && rule.forbids(change) {
				refusals = append(refusals, fmt.Sprintf("forbid rule %q refuses to %s %s", rule.Address, change.Action(), change.Address))
			}
		}
	}
	if len(refusals) > 0 {
		return fmt.Errorf("nothing was applied: %s", strings.Join(refusals, "; "))
	}
	return nil
}

// OnlyRemoves returns an error if the plan creates or updates anything.
func (p *Plan) OnlyRemoves() error {
	for _, change := range p.Changes {
		if change.does(Create) || change.does(Update) || change.Imported {
			return fmt.Errorf("it would %s %s", change.Action(), change.Address)
		}
	}
	return nil
}
