// Package hcldepth refuses HCL that nests so deep that its parser, which recurses, would crash.
package hcldepth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

const (
	deepest = 100
	// Each operator or template directive of one expression is a level to the parser too.
	mostOperators = 5000
)

// Check looks at the tokens of a file in HCL's own syntax, which takes no recursion.
func Check(file string, content []byte) error {
	tokens, _ := hclsyntax.LexConfig(content, file, hcl.InitialPos) // the parser reports what is malformed
	return checkTokens(file, tokens)
}

// CheckValues serves a file of values in JSON, whose strings are text.
func CheckValues(file string, content []byte) error {
	if line := jsonvalue.LineTooDeep(content, deepest); line > 0 {
		return tooDeep(file, line)
	}
	return nil
}

// CheckTemplates serves a configuration in JSON, in which each string is a template of its own.
func CheckTemplates(file string, content []byte) error {
	if err := CheckValues(file, content); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil //nolint:nilerr // that is the end, or the parser reports it
		}
		// A shorter one cannot be over either limit.
		if text, _ := token.(string); len(text) > deepest && strings.ContainsAny(text, "{") {
			line := 1 + bytes.Count(content[:decoder.InputOffset()], []byte("\n"))
			tokens, _ := hclsyntax.LexTemplate([]byte(text), file, hcl.Pos{Line: line, Column: 1})
			if err := checkTokens(file, tokens); err != nil {
				return err
			}
		}
	}
}

func tooDeep(file string, line int) error {
	return fmt.Errorf("%s:%d: values nest deeper than the limit of %d levels", file, line, deepest)
}

func checkTokens(file string, tokens hclsyntax.Tokens) error {
	// operators holds a count for each open bracket, and total their sum.
	operators := []int{0}
	total := 0
	for _, token := range tokens {
		innermost := &operators[len(operators)-1]
		switch token.Type {
		case hclsyntax.TokenTemplateControl:
			*innermost++
			total++
			operators = append(operators, 0)
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			operators = append(operators, 0)
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			if len(operators) > 1 {
				total -= *innermost
				operators = operators[:len(operators)-1]
			}
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			total -= *innermost
			*innermost = 0
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenEqualOp,
			hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			*innermost++
			total++
		}
		if len(operators) > deepest+1 {
			return tooDeep(file, token.Range.Start.Line)
		}
		if total > mostOperators {
			return fmt.Errorf(
				"%s:%d: an expression is over the limit of %d operators",
				file,
				token.Range.Start.Line,
				mostOperators,
			)
		}
	}
	return nil
}
