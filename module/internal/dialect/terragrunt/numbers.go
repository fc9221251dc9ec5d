package terragrunt

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// restoreNumbers takes the digits of the inputs from the rendering in HCL. That in JSON rounds them.
func (u *unit) restoreNumbers(ctx context.Context, m mirror) error {
	if !mayBeRounded(u.config.Inputs) {
		return nil
	}
	printed, err := m.run(ctx, u.dir, "render")
	if err != nil {
		return err
	}
	parsed, diagnostics := hclsyntax.ParseConfig(printed, "its rendering", hcl.InitialPos)
	inputs := parsed.Body.(*hclsyntax.Body).Attributes["inputs"]
	if diagnostics.HasErrors() || inputs == nil {
		return errors.New(
			"an input has a number of more than 15 digits, which cannot be read exactly; put it in quotes",
		)
	}
	exact, diagnostics := inputs.Expr.Value(nil)
	if diagnostics.HasErrors() {
		return diagnostics
	}
	withNumbersOf(u.config.Inputs, jsonvalue.Plain(exact, nil))
	return nil
}

func mayBeRounded(inputs map[string]any) (mayBe bool) {
	const exactDigits = 15
	jsonvalue.MapLeaves(inputs, func(leaf any) any {
		number, _ := leaf.(json.Number)
		mayBe = mayBe || len(number) > exactDigits || strings.Contains(number.String(), "e")
		return leaf
	})
	return mayBe
}

// withNumbersOf changes maps and lists in place.
func withNumbersOf(rounded, exact any) any {
	switch rounded := rounded.(type) {
	case map[string]any:
		entries, _ := exact.(map[string]any)
		for key, entry := range rounded {
			rounded[key] = withNumbersOf(entry, entries[key])
		}
	case []any:
		items, _ := exact.([]any)
		for i := range min(len(rounded), len(items)) {
			rounded[i] = withNumbersOf(rounded[i], items[i])
		}
	case json.Number:
		if number, isNumber := exact.(json.Number); isNumber {
			return number
		}
	}
	return rounded
}
