package deployment

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

// Source is some of a stack's files. Exactly one of its fields, beside Node, is set.
type Source struct {
	Dir         string         `json:"dir,omitempty"`
	Git         *Git           `json:"git,omitempty"`
	Module      *Module        `json:"module,omitempty"`
	HTTPBackend *HTTPBackend   `json:"backend_http,omitempty"`
	Node        *document.Node `json:"-"`
}

// Module is an address that Terraform fetches, as in a module block.
type Module struct {
	Source  string `json:"source"`
	Version string `json:"version,omitempty"`
}

// IsFetched is true for a source that only a run has at hand.
func (s Source) IsFetched() bool { return s.Git != nil || s.Module != nil }

// HTTPBackend is a generated file that holds a block for Terraform's http backend.
type HTTPBackend struct {
	File     string         `json:"filename"`
	Settings map[string]any `json:"settings"`
}

// Git is a folder of a repository.
type Git struct {
	URL        string `json:"url"`
	Ref        string `json:"ref,omitempty"`
	Path       string `json:"path,omitempty"`
	SSHKey     string `json:"ssh_key,omitempty"`
	KnownHosts string `json:"known_hosts,omitempty"`
	// PasswordFile has a username and a password.
	PasswordFile string `json:"password_auth,omitempty"`
	// Keyrings holds files and folders of public keys, one of which must have signed the commit.
	Keyrings     []string `json:"keyrings,omitempty"`
	NoSubmodules bool     `json:"no_submodules,omitempty"`
}

func (l *loader) sources(declared *document.Node) (sources []Source) {
	if path := declared.Get("path"); path.IsSet() {
		sources = append(sources, Source{Dir: l.path(l.Need(declared, "path")), Node: path})
	}
	for _, item := range l.Items(declared.Get("sources")) {
		source := Source{Node: item}
		switch keys := item.Keys(); {
		case len(keys) != 1:
			l.Fail(item, "a source has one key: dir, git, module or backend_http")
		case keys[0] == "dir":
			source.Dir = l.path(l.Need(item, "dir"))
		case keys[0] == "git":
			source.Git = l.git(l.Need(item, "git"))
		case keys[0] == "module":
			source.Module = l.module(l.Need(item, "module"))
		case keys[0] == "backend_http":
			source.HTTPBackend = l.httpBackend(l.Need(item, "backend_http"))
		}
		sources = append(sources, source)
	}
	if len(sources) == 0 {
		l.Fail(declared, `%s needs "path" or "sources"`, declared.Name)
	}
	return sources
}

func (l *loader) module(n *document.Node) *Module {
	module := &Module{Source: l.String(l.Need(n, "source")), Version: l.String(n.Get("version"))}
	if strings.HasPrefix(module.Source, ".") || filepath.IsAbs(module.Source) {
		l.Fail(n, "%s is a folder on this disk; give it as the stack's path", module.Source)
	}
	if version := n.Get("version"); version != nil && strings.TrimSpace(module.Version) == "" {
		l.Fail(version, "version is empty, as an unset variable gives; name one, or leave the key out for the newest")
	}
	return module
}

func (l *loader) git(n *document.Node) *Git {
	git := &Git{
		URL:        l.String(l.Need(n, "url")),
		Ref:        l.String(n.Get("ref")),
		Path:       filepath.Clean(strings.TrimLeft(l.String(n.Get("path")), "/")),
		SSHKey:     l.path(n.Get("ssh_key")),
		KnownHosts: l.path(n.Get("known_hosts")),
		Keyrings:   l.paths(n.Get("keyrings")),
	}
	git.PasswordFile = l.path(n.Get("password_auth"))
	git.NoSubmodules = n.Get("submodules").IsSet() && !l.Bool(n.Get("submodules"))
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

func (l *loader) httpBackend(n *document.Node) *HTTPBackend {
	addresses := []string{"address", "lock_address", "unlock_address"}
	methods := []string{"update_method", "lock_method", "unlock_method"}
	backend := &HTTPBackend{File: cmp.Or(l.fileName(n.Get("filename")), "backend.tf"), Settings: map[string]any{}}
	// Terraform would pass over any other file, and start a new state on this disk.
	if filepath.Ext(backend.File) != ".tf" || filepath.Dir(backend.File) != "." ||
		strings.HasPrefix(filepath.Base(backend.File), ".") {
		l.Fail(n.Get("filename"), "filename must be a name such as backend.tf, or Terraform does not read it")
	}
	for _, key := range addresses {
		if address := n.Get(key); address.IsSet() {
			backend.Settings[key] = l.withQuery(l.String(l.Need(address, "base")), address.Get("query_string"))
		}
	}
	for _, key := range methods {
		if method := l.String(n.Get(key)); method != "" {
			backend.Settings[key] = method
		}
	}
	return backend
}

func (l *loader) withQuery(base string, n *document.Node) string {
	query := url.Values{}
	for _, key := range l.Keys(n) {
		query[key] = l.Strings(n.Get(key))
	}
	switch encoded := query.Encode(); {
	case encoded == "":
		return base
	case strings.Contains(base, "?"):
		return base + "&" + encoded
	default:
		return base + "?" + encoded
	}
}
