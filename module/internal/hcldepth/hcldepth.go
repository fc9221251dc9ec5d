// Package hcldepth refuses HCL that nests so deep that its parser, which recurses, would crash.
package hcldepth

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	deepest = 100
	// Each operator or template directive of one expression is a level to the parser too.
	mostOperators = 5000
)

// Check looks at the tokens of a file, which takes no recursion. JSON has the same brackets.
func Check(file string, content []byte) error {
	tokens, _ := hclsyntax.LexConfig(content, file, hcl.InitialPos) // the parser reports what is malformed
	// operators holds a count for each open bracket, and total their sum.
	operators, total := []int{0}, 0
	for _, token := range tokens {
		innermost := &operators[len(operators)-1]
		switch token.Type {
		case hclsyntax.TokenTemplateControl:
			*innermost, total, operators = *innermost+1, total+1, append(operators, 0)
		case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateInterp:
			operators = append(operators, 0)
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
			if len(operators) > 1 {
				total, operators = total-*innermost, operators[:len(operators)-1]
			}
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			total, *innermost = total-*innermost, 0
		case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
			hclsyntax.TokenPercent, hclsyntax.TokenQuestion, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenEqualOp,
			hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq, hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq:
			*innermost, total = *innermost+1, total+1
		}
		if len(operators) > deepest+1 {
			return fmt.Errorf("%s:%d: values nest deeper than the limit of %d levels", file, token.Range.Start.Line, deepest)
		}
		if total > mostOperators {
			return fmt.Errorf("%s:%d: an expression is over the limit of %d operators", file, token.Range.Start.Line, mostOperators)
		}
	}
	return nil
}
