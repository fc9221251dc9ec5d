// Package deployment turns a deployment file into a validated graph of stacks. It runs nothing.
//
// The package dialect first translates a file in another tool's format, lines and all, so there is one validator.
package deployment

import (
	"path/filepath"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
	"github.com/tfgate/tfgate/module/internal/graph"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// Deployment is a graph of stacks. Its paths are absolute.
type Deployment struct {
	Name         string   `json:"name"`
	Environments []string `json:"environments"`
	// Stacks come in an order in which each follows all that it depends on.
	Stacks []*Definition `json:"stacks"`
	// Graph has the edges that the file declares.
	Graph graph.Graph `json:"-"`

	Base, Binary string `json:"-"`
	// WorkDir holds data folders, copies, clones and providers. StateDir holds the state of stacks with no other backend.
	WorkDir, StateDir string `json:"-"`
	// NamesStateDir is false if that is left to its default.
	NamesStateDir bool `json:"-"`
	// IsImported says that the file is in another tool's format.
	IsImported bool `json:"-"`
	// File is the deployment file's path.
	File string `json:"-"`

	// Invocation is the arguments with which the command line loads the same deployment.
	Invocation []string `json:"-"`

	Ledger Ledger   `json:"-"`
	Forget []string `json:"forget,omitempty"`
	// Retire holds ids and names.
	Retire []string `json:"retire,omitempty"`
	// Warnings is what the file says that may not be meant.
	Warnings []string `json:"-"`

	Gitops Gitops `json:"-"`

	// groups holds the names of the stacks that each for_each makes.
	groups  map[string][]string
	top     *document.Node
	options Options
}

// ProviderCache is where providers are kept between runs.
func (d *Deployment) ProviderCache() string { return filepath.Join(d.WorkDir, "providers") }

// LearnSecrets registers the credentials in the file.
func (d *Deployment) LearnSecrets(secrets *secret.Set) {
	secrets.AddCredentials(d.Ledger.Config)
	for _, s := range d.Stacks {
		secrets.Spare(s.ID)
		secrets.AddCredentials(s.Backend.Config)
		secrets.AddCredentials(s.Variables)
		secrets.AddCredentials(s.TemplateVariables)
		for _, provider := range s.Providers {
			secrets.AddCredentials(provider.Config)
			secrets.AddCredentials(provider.Expressions)
			for _, settings := range provider.Aliases {
				secrets.AddCredentials(settings)
			}
		}
		for _, entry := range s.Env {
			name, value, _ := strings.Cut(entry, "=")
			secrets.AddCredentials(map[string]any{name: value})
		}
		for _, source := range s.Sources {
			if source.Git != nil {
				secrets.AddURL(source.Git.URL)
			}
			if source.Module != nil {
				secrets.AddURL(source.Module.Source)
			}
			if source.HTTPBackend != nil {
				secrets.AddCredentials(source.HTTPBackend.Settings)
			}
		}
	}
}

// LearnValues serves a file that is in a vault. Its names and paths stay readable.
func (d *Deployment) LearnValues(secrets *secret.Set) {
	for _, s := range d.Stacks {
		secrets.AddByOrigin([]any{s.Variables, s.TemplateVariables, s.Locals})
		for _, provider := range s.Providers {
			secrets.AddByOrigin(provider.Config)
		}
		for _, entry := range s.Env {
			_, value, _ := strings.Cut(entry, "=")
			secrets.AddByOrigin(value)
		}
	}
}
