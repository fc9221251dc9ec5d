package plan

import (
	"strings"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// FormerValues finds what stood where the plan puts one of these secrets, which is that secret before its rotation.
func (p *Plan) FormerValues(secrets *secret.Set) (former []any) {
	keyedBySecret := map[string]bool{}
	for _, change := range p.Changes {
		var before, after any
		if secrets.Holds(change.After) && jsonvalue.Decode(change.Before, &before) == nil && jsonvalue.Decode(change.After, &after) == nil {
			former = append(former, replacedBySecrets(before, after, secrets)...)
		}
		if secrets.Holds(change.Address) {
			keyedBySecret[WithoutKeys(change.Address)] = true
		}
	}
	for _, change := range p.Changes {
		if keyedBySecret[WithoutKeys(change.Address)] && change.does(Delete) {
			for _, key := range instanceKey.FindAllString(change.Address, -1) {
				former = append(former, strings.Trim(key, `[]"`))
			}
		}
	}
	for name, output := range p.Outputs {
		former = append(former, replacedBySecrets(p.Present[name].Value, output.Value, secrets)...)
	}
	return former
}

func replacedBySecrets(before, after any, secrets *secret.Set) (former []any) {
	if before == nil || before == secret.Mask || !secrets.Holds(after) {
		return nil
	}
	switch after := after.(type) {
	case map[string]any:
		if entries, isMap := before.(map[string]any); isMap {
			for key, entry := range after {
				former = append(former, replacedBySecrets(entries[key], entry, secrets)...)
			}
			return former
		}
	case []any:
		if items, isList := before.([]any); isList && len(items) == len(after) {
			for i, item := range after {
				former = append(former, replacedBySecrets(items[i], item, secrets)...)
			}
			return former
		}
	case string:
		// Of "pg://app:OLD@db" and "pg://app:NEW@db", the secret is what lies between the parts that stay.
		masked := secrets.Redact(after)
		if text, isText := before.(string); isText && strings.Contains(masked, secret.Mask) {
			if strings.Count(secrets.Redact(text), secret.Mask) >= strings.Count(masked, secret.Mask) {
				return nil // something else in it has changed
			}
			text = strings.TrimPrefix(text, masked[:strings.Index(masked, secret.Mask)])
			return []any{strings.TrimSuffix(text, masked[strings.LastIndex(masked, secret.Mask)+len(secret.Mask):])}
		}
	}
	return []any{before}
}
