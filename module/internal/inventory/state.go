// Package inventory finds the hosts in states. It does no I/O.
package inventory

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// Instance is one managed resource instance.
type Instance struct {
	Address, Module, Type, Name string
	// Provider is NAMESPACE/TYPE, since Terraform and OpenTofu each put their own registry before that.
	Provider string
	// Attributes leaves out what is sensitive.
	Attributes map[string]any
	// hidden names the variables of an ansible_host or ansible_group that are left out so.
	hidden []string
}

var providerAddress = regexp.MustCompile(`[^/"]+/[^/"]+(?:"\]|$)`)

func shortProvider(address string) string {
	return strings.ToLower(strings.TrimSuffix(providerAddress.FindString(address), `"]`))
}

// Instances reads those of the wanted types from a state's JSON.
func Instances(state []byte, wanted func(kind string) bool) (found []Instance) {
	for _, resource := range gjson.GetBytes(state, `resources.#(mode=="managed")#`).ForEach {
		common := Instance{
			Module: resource.Get("module").
				String(),
			Type:     resource.Get("type").String(),
			Name:     resource.Get("name").String(),
			Provider: shortProvider(resource.Get("provider").String()),
		}
		if !wanted(common.Type) {
			continue
		}
		for _, stored := range resource.Get("instances").ForEach {
			if stored.Get("deposed").Exists() {
				continue
			}
			instance := common
			instance.Address = strings.TrimPrefix(common.Module+"."+common.Type+"."+common.Name, ".")
			if key := stored.Get("index_key"); key.Type == gjson.String {
				instance.Address += fmt.Sprintf("[%q]", key.Str)
			} else if key.Exists() {
				instance.Address += "[" + key.Raw + "]"
			}
			instance.Attributes = publicAttributes(stored)
			instance.sortOutVariables(stored)
			found = append(found, instance)
		}
	}
	return found
}

// An older Terraform does not record what a provider calls sensitive, and boot scripts hold secrets without saying so.
var bootSettings = []string{
	"user_data", "user_data_base64", "custom_data", "password_data", "metadata_startup_script", "startup-script",
	"user-data",
}

func publicAttributes(stored gjson.Result) map[string]any {
	attributes := map[string]any{}
	_ = jsonvalue.Decode([]byte(stored.Get("attributes").Raw), &attributes) // Terraform wrote them
	for _, path := range stored.Get("sensitive_attributes").Array() {
		if steps := path.Array(); len(steps) > 0 {
			remove(attributes, steps)
		}
	}
	return attributes
}

// sortOutVariables goes by the state's marks alone where a person has chosen each variable.
func (i *Instance) sortOutVariables(stored gjson.Result) {
	if i.Type != ansibleHost && i.Type != ansibleGroup {
		removeCredentials(i.Attributes)
		return
	}
	public, _ := i.Attributes["variables"].(map[string]any)
	for name := range stored.Get("attributes.variables").ForEach {
		if _, isPublic := public[name.String()]; !isPublic && name.Exists() {
			i.hidden = append(i.hidden, name.String())
		}
	}
}

func (i Instance) warnOfHidden(origin string, warn func(string)) {
	if len(i.hidden) > 0 {
		warn(
			fmt.Sprintf(
				"the sensitive variables of %s stay out of the inventory: %s; read them with a lookup of an output",
				origin,
				strings.Join(i.hidden, ", "),
			),
		)
	}
}

// remove drops what a path of the state leads to. In a list it leaves null, so the other items keep their places.
func remove(value any, steps []gjson.Result) (removed bool) {
	key := steps[0].Get("value")
	if steps[0].Get("type").String() == "index" {
		key = key.Get("value")
	}
	switch value := value.(type) {
	case map[string]any:
		if entry, exists := value[key.String()]; exists && (len(steps) == 1 || !remove(entry, steps[1:])) {
			delete(value, key.String())
		}
		return true
	case []any:
		// A set's item is named by its value, so the whole set goes.
		index := int(key.Int())
		if key.Type != gjson.Number || index < 0 || index >= len(value) {
			return false
		}
		if len(steps) == 1 || !remove(value[index], steps[1:]) {
			value[index] = nil
		}
		return true
	}
	return false
}

func removeCredentials(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			removeCredentials(item)
		}
	case map[string]any:
		maps.DeleteFunc(value, func(key string, entry any) bool {
			_, isText := entry.(string)
			return isText &&
				(secret.IsCredential(key) && !strings.HasSuffix(key, "_file") || slices.Contains(bootSettings, key))
		})
		for key, entry := range value {
			// Anyone who may list the machine reads these.
			if !slices.Contains([]string{"tags", "tags_all", "labels"}, key) {
				removeCredentials(entry)
			}
		}
	}
}

func (i Instance) text(key string) string {
	text, _ := i.Attributes[key].(string)
	return text
}

func (i Instance) texts(key string) (texts []string) {
	items, _ := i.Attributes[key].([]any)
	for _, item := range items {
		if text, isText := item.(string); isText {
			texts = append(texts, text)
		}
	}
	return texts
}
