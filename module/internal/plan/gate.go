package plan

import (
	"errors"
	"fmt"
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

// Operations are those that a rule can forbid.
var Operations = []string{Create, Update, Delete, Invoke}

// Validate refuses a rule that could never match, since it would protect nothing.
func (r Rule) Validate() error {
	if strings.TrimSpace(r.Address) == "" {
		return errors.New(`a rule needs an address; "*" matches every resource`)
	}
	for _, operation := range r.Operations {
		if !slices.Contains(Operations, operation) {
			return fmt.Errorf("unknown operation %q%s", operation, suggest.Hint(operation, Operations))
		}
	}
	return nil
}

// ForbidsDeleting is true for a rule with no operations too.
func (r Rule) ForbidsDeleting() bool {
	return len(r.Operations) == 0 || slices.Contains(r.Operations, Delete)
}

func (r Rule) forbids(change Change) bool {
	forbidden := r.Operations
	if len(forbidden) == 0 {
		forbidden = Operations
	}
	return slices.ContainsFunc(forbidden, change.does) && r.isFor(change.Provider)
}

func (r Rule) isFor(address string) bool {
	// The same provider is on another registry under OpenTofu.
	provider := strings.TrimPrefix(strings.TrimPrefix(r.Provider, "registry.terraform.io/"), "registry.opentofu.org/")
	return provider == "" || strings.HasSuffix("/"+address, "/"+provider)
}

// Gate is the policy that a plan must pass before it is saved or applied.
type Gate struct {
	// CheckDestroy refuses deletes, and allows replacements.
	CheckDestroy bool   `json:"check_destroy"`
	Forbid       []Rule `json:"forbid"`
	// Moves holds the configuration's moved blocks. A rule protects a resource under each address that it has had.
	Moves []Rename `json:"-"`
}

// Refusal is the error of a plan that the gate does not let through, with each reason.
type Refusal []string

func (r Refusal) Error() string { return "nothing was applied: " + strings.Join(r, "; ") }

// Refusals lists each change that the gate refuses.
func (g Gate) Refusals(planned *Plan) (refusals Refusal) {
	former := newAliases(g.Moves)
	for _, change := range planned.Changes {
		if g.CheckDestroy && change.Action() == Delete {
			refusals = append(refusals, "check_destroy refuses to delete "+change.Address)
		}
	}
	for _, rule := range g.Forbid {
		pattern := covering(rule.Address)
		for _, change := range planned.Changes {
			matches := slices.ContainsFunc(former.of(change.Address), pattern.MatchString) ||
				change.PreviousAddress != "" && pattern.MatchString(change.PreviousAddress)
			if matches && rule.forbids(change) {
				refusals = append(
					refusals,
					fmt.Sprintf("forbid rule %q refuses to %s %s", rule.Address, change.Action(), change.Address),
				)
			}
		}
	}
	return refusals
}

// OnlyRemoves returns an error if the plan creates, updates or invokes anything.
func (p *Plan) OnlyRemoves() error {
	for _, change := range p.Changes {
		if change.does(Create) || change.does(Update) || change.does(Invoke) || change.Imported {
			return fmt.Errorf("it would %s %s", change.Action(), change.Address)
		}
	}
	return nil
}
