package tfconfig

import "slices"

// The files that tfgate puts into a module's folder while Terraform runs there.
// Some are override files, since they may stand beside a block of the same kind.
const (
	BackendFile   = "tfgate_backend_override.tf"
	ProvidersFile = "tfgate_providers_override.tf.json"
	AliasesFile   = "tfgate_providers_aliases.tf.json"
	LocalsFile    = "tfgate_locals.tf.json"
	StatesFile    = "tfgate_remote_states.tf.json"
	// VariablesFile serves a script or a person who runs plain Terraform.
	VariablesFile = "tfgate.auto.tfvars.json"
	// RemoteVariablesFile serves the remote backend. Terraform reads such files by name, and the last one wins.
	RemoteVariablesFile = "zz-tfgate.auto.tfvars.json"
)

// GeneratedFiles lists them all.
var GeneratedFiles = []string{
	BackendFile, ProvidersFile, AliasesFile, LocalsFile, StatesFile, VariablesFile, RemoteVariablesFile,
}

// IsGenerated reports whether a file of this name is one of them.
func IsGenerated(name string) bool { return slices.Contains(GeneratedFiles, name) }
