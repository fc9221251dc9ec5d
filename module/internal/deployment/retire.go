package deployment

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/stack"
)

// Revival is where the definition of a stack comes from that the file no longer has.
type Revival struct {
	// Commit is empty if no definition was found, and only the state can be reached.
	Commit string
	// IsRecent says that the file had it at the checkout's commit, or at the one before.
	IsRecent bool
	// Sources holds them as that commit's file has them.
	Sources []Source
}

// DeclaredSources gives the sources as the stack's file has them.
func (s *Definition) DeclaredSources() []Source {
	if s.Revival != nil && s.Revival.Sources != nil {
		return s.Revival.Sources
	}
	return s.Sources
}

// MayDefine finds a stack in the text of a file, where that cannot be rendered.
func MayDefine(text, name string) bool {
	hasKey := func(key string) bool {
		return regexp.MustCompile(`(?m)(^\s*|[{,]\s*)["']?` + regexp.QuoteMeta(key) + `["']?\s*[:={]`).MatchString(text)
	}
	if hasKey(name) {
		return true
	}
	for i, character := range name {
		if character == '-' && hasKey(name[:i]) && hasKey("for_each") && strings.Contains(text, name[i+1:]) {
			return true
		}
	}
	return false
}

// SplitID gives the environment, which may be empty, and the name.
func SplitID(id string) (environment, name string) {
	environment, name = path.Split(id)
	return strings.TrimSuffix(environment, "/"), name
}

// Means reports whether a word is the id, or its name.
func Means(word, id string) bool { return word == id || word == path.Base(id) }

// Retires reports whether retire names the id.
func (d *Deployment) Retires(id string) bool {
	return slices.ContainsFunc(d.Retire, func(word string) bool { return Means(word, id) })
}

// Has reports whether a word means any of the file's stacks.
func (d *Deployment) Has(word string) bool {
	return slices.ContainsFunc(d.Stacks, func(s *Definition) bool { return Means(word, s.ID) })
}

// readRetire marks the stacks that the file still has.
func (l *loader) readRetire(d *Deployment, list *document.Node) {
	for _, item := range l.Items(list) {
		word := l.String(item)
		for _, part := range strings.SplitN(word, "/", 2) {
			l.checkName(item, part)
		}
		if i := slices.IndexFunc(d.Forget, func(id string) bool { return Means(word, id) }); i >= 0 {
			l.Fail(item, "retire would destroy %s, and forget would leave it; remove one", d.Forget[i])
		}
		d.Retire = append(d.Retire, d.withMembers(word)...)
	}
	for _, s := range d.Stacks {
		if d.Retires(s.ID) {
			l.markRetired(s, list)
		}
		if i := slices.IndexFunc(s.FormerIDs(), d.Retires); i >= 0 && !s.Retired && !d.Has(s.FormerIDs()[i]) {
			l.Fail(list, "retire would destroy %s, and %s is moved from it; remove one", s.FormerIDs()[i], s.ID)
		}
	}
}

func (l *loader) checkRetire(d *Deployment, list *document.Node) {
	for _, s := range d.Stacks {
		if i := slices.IndexFunc(s.Needs, d.Retires); i >= 0 && !s.Retired {
			l.Fail(
				list,
				"%s depends on %s, which is to be retired; retire it too, or take away what it has of that one",
				s.ID,
				s.Needs[i],
			)
		}
	}
}

func (l *loader) markRetired(s *Definition, list *document.Node) {
	switch {
	case s.Bootstrap:
		l.Fail(list, "%s makes the bucket of the states, so it cannot be retired; list it in forget", s.ID)
	case s.Keep && s.Revival != nil:
		l.Fail(list, "%s is to be retired, and its environment or its last definition says to keep it; "+
			"take it out of retire, or put it back in the file without keep", s.ID)
	case s.Keep:
		l.Fail(list, "%s is to be retired, and the file says to keep it; remove one", s.ID)
	}
	s.Retired = true
	// All of it goes.
	s.Settings.Targets = nil
	s.Settings.Replace = nil
}

// Earlier loads the file as an earlier commit had it. Its paths are those of this checkout.
func (d *Deployment) Earlier(text []byte, commit string) (*Deployment, error) {
	top, err := document.Parse(d.File, text)
	if err != nil {
		return nil, err
	}
	options := d.options
	options.WorkDir = d.WorkDir
	options.StateDir = d.StateDir
	earlier, err := Load(top, options)
	if err != nil {
		return nil, fmt.Errorf("at commit %.12s: %w", commit, err)
	}
	return earlier, nil
}

// StandIn defines a stack by its folder and its backend alone.
func (d *Deployment) StandIn(id, dir string, backend Backend, workspace string) *Definition {
	s := &Definition{ID: id, Backend: backend, Node: d.top, own: d.top.Map(), NamesWorkspace: true, Revival: &Revival{}}
	s.Environment, s.Name = SplitID(id)
	s.Sources = []Source{{Dir: dir, Node: d.top}}
	s.Settings.Workspace = workspace
	return s
}

// With returns the deployment with stacks that have left its file. Today's file gates them, and orders their environments.
// successor gives the id that a needed stack has now.
func (d *Deployment) With(revived []*Definition, successor func(id string) string) (*Deployment, error) {
	grown := *d
	grown.Stacks = nil
	for _, s := range d.Stacks {
		grown.Stacks = append(grown.Stacks, new(*s))
	}
	grown.Stacks = append(grown.Stacks, revived...)
	l := &loader{base: d.Base}
	g := linker{loader: l, byID: map[string]*Definition{}}
	for _, s := range grown.Stacks {
		g.byID[s.ID] = s
	}
	for _, s := range revived {
		l.gateAsToday(d, s)
		g.relink(s, successor)
	}
	earlier := g.promotion(&grown, d.top.Get("environments"))
	for _, s := range revived {
		s.Follows = earlier[s.Environment]
		s.DestroyFollows = nil
	}
	if l.Err == nil {
		g.order(&grown)
	}
	return &grown, l.Err
}

// gateAsToday joins the stack's own protection to that of today's defaults and environment, whose credentials count too.
func (l *loader) gateAsToday(d *Deployment, s *Definition) {
	all := l.merge(layers{d.top.Get("defaults"), d.top.Get("environments", s.Environment), s.own})
	var today stack.Settings
	if err := jsonvalue.Convert(l.plainKeys(all, runKeys), &today); err != nil {
		l.Fail(all, "%w", err)
	}
	s.Settings.Gate = today.Gate
	s.Settings.Policies = today.Policies
	s.Keep = l.Bool(all.Get("keep"))
	for _, name := range l.Keys(all.Get("env")) {
		if secret.IsCredentialVariable(name) {
			s.Env = append(s.Env, name+"="+l.String(all.Get("env", name)))
		}
	}
	for key, value := range l.Values(all.Get("backend", "config")) {
		if _, isUsed := s.Backend.Config[key]; isUsed && secret.IsCredential(key) && key != "conn_str" {
			s.Backend.Config[key] = value
		}
	}
	s.Settings.Migrate = false
	s.MovedFrom = ""
	s.Consent = Consent{}
	if d.Retires(s.ID) {
		l.markRetired(s, d.top.Get("retire"))
	}
}

// relink keeps the edges to the stacks that are still there. An input may still name another.
func (g linker) relink(s *Definition, successor func(id string) string) {
	present := func(ids []string) (kept []string) {
		for _, id := range ids {
			id = successor(id)
			if g.byID[id] != nil {
				kept = append(kept, id)
			}
		}
		return sortedSet(kept)
	}
	s.Needs = present(s.Needs)
	s.After = present(s.After)
	s.DestroyAfter = slices.DeleteFunc(
		present(s.DestroyAfter),
		func(id string) bool { return g.byID[id].Revival == nil },
	)
	for _, id := range s.Needs {
		needed := g.byID[id]
		needed.DestroyAfter = sortedSet(append(slices.Clone(needed.DestroyAfter), s.ID))
	}
	for _, input := range s.Inputs {
		for _, origin := range input.From {
			for i, id := range origin.IDs {
				origin.IDs[i] = successor(id)
			}
		}
	}
}

// hintAtLastStack serves a file that has none left. Only a stack's backend leads to the ledger.
func hintAtLastStack(top *document.Node) string {
	if top.Get("retire").IsSet() {
		return "; leave the last one in the file until it is retired"
	}
	return ""
}
