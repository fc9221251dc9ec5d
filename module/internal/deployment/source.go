package deployment

import (
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

// Source is some of a stack's files. Exactly one of its fields, beside Node, is set.
type Source struct {
	Dir  string         `json:"dir,omitempty"`
	Git  *Git           `json:"git,omitempty"`
	Node *document.Node `json:"-"`
}

// Git is a folder of a repository.
type Git struct {
	URL        string `json:"url"`
	Ref        string `json:"ref,omitempty"`
	Path       string `json:"path,omitempty"`
	SSHKey     string `json:"ssh_key,omitempty"`
	KnownHosts string `json:"known_hosts,omitempty"`
	// Keyrings holds files and folders of public keys, one of which must have signed the commit.
	Keyrings []string `json:"keyrings,omitempty"`
}

func (l *loader) sources(declared *document.Node) (sources []Source) {
	if path := declared.Get("path"); path.IsSet() {
		sources = append(sources, Source{Dir: l.path(l.Need(declared, "path")), Node: path})
	}
	for _, item := range l.Items(declared.Get("sources")) {
		source := Source{Node: item}
		switch keys := l.Only(item, "dir", "git").Keys(); {
		case len(keys) != 1:
			l.Fail(item, "a source has one key: dir or git")
		case keys[0] == "dir":
			source.Dir = l.path(l.Need(item, "dir"))
		case keys[0] == "git":
			source.Git = l.git(l.Need(item, "git"))
		}
		sources = append(sources, source)
	}
	if len(sources) == 0 {
		l.Fail(declared, `%s needs "path" or "sources"`, declared.Name)
	}
	return sources
}

func (l *loader) git(n *document.Node) *Git {
	l.Only(n, "url", "ref", "path", "ssh_key", "known_hosts", "keyrings")
	git := &Git{
		URL: l.String(l.Need(n, "url")), Ref: l.String(n.Get("ref")), Path: filepath.Clean(strings.TrimLeft(l.String(n.Get("path")), "/")),
		SSHKey: l.path(n.Get("ssh_key")), KnownHosts: l.path(n.Get("known_hosts")), Keyrings: l.paths(n.Get("keyrings")),
	}
	if !strings.Contains(git.URL, ":") {
		git.URL = l.resolve(git.URL)
	}
	if !filepath.IsLocal(git.Path) {
		l.Fail(n.Get("path"), "path %q leads out of the repository", git.Path)
	}
	if strings.HasPrefix(git.Ref, "-") || strings.ContainsAny(git.Ref, ":* ") {
		l.Fail(n.Get("ref"), "%q is no branch, tag or commit", git.Ref)
	}
	return git
}
