package ansible

import (
	"maps"
	"reflect"
	"strings"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// A result is masked whole, so that no field can be forgotten. The few that later tasks compute with then get their
// real values back. What callbacks are to get in their place travels under shownKey, for the action plugin.

const shownKey = "tfgate_shown"

var usablePaths = []string{
	"outputs", "stubbed_outputs", "value", "hosts", "state", "workspace", "deferred", "digest", "outcome",
	"plan.digest", "plan.file", "state_address", "stacks.*.state_address", "stacks.*.outputs", "stacks.*.status",
	"stacks.*.workdir", "stacks.*.written", "stacks.*.plan.digest", "stacks.*.plan.file", "ansible_stats",
	// These go to our own plugins, and never to a callback.
	"tfgate_templates",
	"values",
	"inventory",
	"context",
}

func mask(result Result, secrets *secret.Set) (Result, error) {
	whole := map[string]any{}
	// One at a time, since several hold a plan's whole text.
	for key, entry := range result {
		var plain any
		if err := jsonvalue.Convert(entry, &plain); err != nil {
			return nil, err
		}
		whole[key] = plain
	}
	shown, _ := secrets.RedactValue(whole).(map[string]any)
	hideSensitive(shown)
	usable := shown
	for _, path := range usablePaths {
		usable = restored(usable, whole, strings.Split(path, "."))
	}
	maps.DeleteFunc(shown, func(key string, value any) bool { return reflect.DeepEqual(value, usable[key]) })
	if len(shown) > 0 {
		usable[shownKey] = shown
	}
	return usable, nil
}

// hideSensitive also takes the outputs that are too short to be found in a text.
func hideSensitive(entries map[string]any) {
	if _, hasValue := entries["value"]; hasValue && entries["sensitive"] == true {
		entries["value"] = secret.Mask
	}
	for _, entry := range entries {
		if inner, isMap := entry.(map[string]any); isMap {
			hideSensitive(inner)
		}
	}
}

// restored copies masked, with what whole has at a path.
func restored(masked, whole map[string]any, path []string) map[string]any {
	masked = maps.Clone(masked)
	for key, entry := range whole {
		if _, isThere := masked[key]; !isThere || path[0] != key && path[0] != "*" {
			continue
		}
		wholeInner, isMap := entry.(map[string]any)
		maskedInner, _ := masked[key].(map[string]any)
		switch {
		case len(path) == 1:
			masked[key] = entry
		case isMap:
			masked[key] = restored(maskedInner, wholeInner, path[1:])
		}
	}
	return masked
}
