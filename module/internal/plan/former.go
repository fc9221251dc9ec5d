package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
	"github.com/tfgate/tfgate/module/internal/secret"
)

// FormerValues finds what stood where the plan puts one of these secrets, which is that secret before its rotation.
func (p *Plan) FormerValues(secrets *secret.Set) (former []any) {
	keyedBySecret := map[string]bool{}
	for _, change := range p.Changes {
		var before, after any
		if secrets.Holds(change.After) && jsonvalue.Decode(change.Before, &before) == nil &&
			jsonvalue.Decode(change.After, &after) == nil {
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
		if items, isList := before.([]any); isList {
			return replacedInList(items, after, secrets)
		}
	case string:
		if text, isText := before.(string); isText && strings.Contains(after, "\n") {
			return replacedInList(linesOf(text), linesOf(after), secrets)
		} else if isText {
			return replacedInLine(text, after, secrets)
		}
	}
	return []any{before}
}

func linesOf(text string) (lines []any) {
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, line)
	}
	return lines
}

// replacedInList leaves out the items that stay. If as many go as come, each takes one's place.
func replacedInList(before, after []any, secrets *secret.Set) (former []any) {
	gone := without(before, after)
	come := without(after, before)
	for i, item := range come {
		candidates := gone
		if len(gone) == len(come) {
			candidates = gone[i : i+1]
		}
		for _, candidate := range candidates {
			former = append(former, replacedBySecrets(candidate, item, secrets)...)
		}
	}
	return former
}

func without(items, others []any) []any {
	isOther := map[string]bool{}
	for _, other := range others {
		isOther[fmt.Sprint(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool { return isOther[fmt.Sprint(item)] })
}

// replacedInLine takes what lies between the parts that stay: OLD, of "pg://app:OLD@db" and "pg://app:NEW@db".
func replacedInLine(before, after string, secrets *secret.Set) []any {
	masked := secrets.RedactKnown(after)
	if strings.Count(secrets.RedactKnown(before), secret.Mask) >= strings.Count(masked, secret.Mask) {
		return nil // something else in it has changed
	}
	before = strings.TrimPrefix(before, masked[:strings.Index(masked, secret.Mask)])
	return []any{strings.TrimSuffix(before, masked[strings.LastIndex(masked, secret.Mask)+len(secret.Mask):])}
}
