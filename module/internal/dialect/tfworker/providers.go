package tfworker

import (
	"cmp"
	"strings"

	"github.com/tfgate/tfgate/module/internal/document"
)

// The worker reads a version as Python's packaging does.
var versionSigns = strings.NewReplacer("==", "=", "~=", "~>")

func (t *translator) providers(root *document.Node) *document.Node {
	providers := root.Map()
	for _, name := range t.Keys(root.Get("providers")) {
		given := t.Only(
			root.Get("providers", name),
			"vars", "source", "requirements", "config_blocks", "aliases", "baseURL",
		)
		t.Refuse(given, "baseURL", "give Terraform a provider mirror in its CLI configuration")
		requirements := t.Only(given.Get("requirements"), "version", "source")
		provider := given.Map("if_required", true, "source", cmp.Or(requirements.Get("source"), given.Get("source")))
		if !t.isCurrent {
			provider.Set("required_in", "versions.tf")
		}
		if version := t.String(cmp.Or(requirements.Get("version"), given.Get("vars", "version"))); version != "" {
			provider.Set("version", versionSigns.Replace(version))
		}
		settings := t.providerSettings(name, given)
		provider.Set("expressions", settings)
		aliases := given.Map()
		for _, alias := range t.Keys(given.Get("aliases")) {
			aliases.Set(
				alias,
				over(settings, t.providerSettings(name, t.Only(given.Get("aliases", alias), "vars", "config_blocks"))),
			)
		}
		provider.Set("aliases", aliases)
		providers.Set(name, provider)
	}
	return providers
}

func (t *translator) providerSettings(name string, given *document.Node) *document.Node {
	settings := given.Map()
	for _, key := range t.Keys(given.Get("vars")) {
		// gcp_creds_path reaches the provider in the environment, and wins.
		isReplaced := key == "credentials" && strings.HasPrefix(name, "google") && t.option("gcp_creds_path") != ""
		if key != "version" && !isReplaced {
			settings.Set(key, asTemplate(given.Get("vars", key)))
		}
	}
	for _, key := range t.Keys(given.Get("config_blocks")) {
		block := given.Get("config_blocks", key)
		settings.Set(key, block)
		if !block.IsMap() {
			t.Fail(block, "config_blocks.%s must be a map of the block's settings", key)
		}
	}
	return settings
}

// asTemplate follows the worker, which writes a text with a quote in it as it is, and any other between quotes.
func asTemplate(value *document.Node) any {
	switch text, _ := value.Plain().(string); {
	case strings.Contains(text, `"`):
		return "${" + text + "\n}"
	case strings.Contains(text, `\`):
		return `${"` + text + `"}`
	}
	return value
}

// over replaces whole values.
func over(weak, strong *document.Node) *document.Node {
	merged := weak.Map()
	for _, layer := range []*document.Node{weak, strong} {
		for _, key := range layer.Keys() {
			merged.Set(key, layer.Get(key))
		}
	}
	return merged
}
