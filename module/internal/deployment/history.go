package deployment

import (
	"path"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

// Ledger is what the file says of the record of what was applied where.
type Ledger struct {
	Off bool
	// Type and Config are set if it has a backend of its own.
	Type   string
	Config map[string]any
}

func (l *loader) ledger(n *document.Node) Ledger {
	if !n.IsMap() {
		return Ledger{Off: n.IsSet() && !l.Bool(n)}
	}
	own := Ledger{Type: l.String(n.Get("backend", "type")), Config: l.Values(n.Get("backend", "config"))}
	if own.Type == "local" {
		own.Config["path"] = l.path(l.Need(l.Need(n.Get("backend"), "config"), "path"))
	}
	return own
}

// Consent is the user's word on a state's address: true, or some addresses.
type Consent struct {
	Once      bool
	Addresses []string
}

func (l *loader) consent(n *document.Node) Consent {
	if !n.IsList() && !strings.ContainsAny(l.String(n), "/.:") {
		return Consent{Once: l.Bool(n)}
	}
	return Consent{Addresses: l.Strings(n)}
}

// FormerIDs lists what moved_from can mean: a name in the stack's own environment, else an id.
func (s *Definition) FormerIDs() []string {
	switch {
	case s.MovedFrom == "":
		return nil
	case strings.Contains(s.MovedFrom, "/") || s.Environment == "":
		return []string{s.MovedFrom}
	case s.MovedFrom == s.Name:
		return []string{s.MovedFrom}
	}
	return []string{path.Join(s.Environment, s.MovedFrom), s.MovedFrom}
}

// checkHistory refuses to move or forget the state of a stack that is still in the file.
func (l *loader) checkHistory(d *Deployment, forget *document.Node) {
	isPresent := func(id string) bool {
		return slices.ContainsFunc(d.Stacks, func(s *Definition) bool { return s.ID == id })
	}
	for _, item := range l.Items(forget) {
		if isPresent(l.String(item)) {
			l.Fail(item, "forget names %s, which is still a stack", l.String(item))
		}
	}
	for _, s := range d.Stacks {
		former := s.FormerIDs()
		if len(former) == 0 {
			continue
		}
		for part := range strings.SplitSeq(s.MovedFrom, "/") {
			l.checkName(s.Node, part)
		}
		if isPresent(former[0]) {
			l.Fail(s.Node, "%s is moved from %s, which is still a stack", s.ID, former[0])
		}
	}
}
