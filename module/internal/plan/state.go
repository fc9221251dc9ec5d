package plan

import (
	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/secret"
)

// LearnStateSecrets adds the sensitive attributes in a state, as `show -json` prints it, to secrets.
// It returns the number of managed resources.
func LearnStateSecrets(shown string, secrets *secret.Set) int {
	return learnModuleSecrets(gjson.Get(shown, "values.root_module"), secrets)
}

func learnModuleSecrets(module gjson.Result, secrets *secret.Set) (managed int) {
	for _, resource := range module.Get("resources").Array() {
		if resource.Get("mode").String() == "managed" {
			managed++
		}
		replaceMarked(plain(resource.Get("values")), plain(resource.Get("sensitive_values")), func(sensitive any) any {
			secrets.Add(sensitive)
			return nil
		})
	}
	for _, child := range module.Get("child_modules").Array() {
		managed += learnModuleSecrets(child, secrets)
	}
	return managed
}
