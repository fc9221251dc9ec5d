package document

import (
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// noteStart lets PlaceOf find the parts of a scalar.
func (c *converter) noteStart(node *Node, source *yaml.Node) {
	line := source.Line
	column := source.Column
	switch {
	case source.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		line++
		column = 1
	case source.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		column++
	}
	// A long line, as in JSON, would be gone through once for each of its values.
	const widest = 1000
	if line > len(c.lineStarts) || column > widest {
		return
	}
	characters := 1
	for offset := range c.text[c.lineStarts[line-1]:] {
		if characters == column {
			node.typed = c.text[c.lineStarts[line-1]+offset:]
			node.typedLine = int32(line)
			node.typedColumn = int32(column)
			return
		}
		characters++
	}
}

func lineStartsOf(text string) (starts []int) {
	start := 0
	for line := range strings.Lines(text) {
		starts = append(starts, start)
		start += len(line)
	}
	return starts
}

// PlaceOf names the file, the line and the column of a byte of a scalar's text. It passes over what YAML has added,
// such as indentation and escapes.
func (n *Node) PlaceOf(offset int) string {
	text, _ := n.scalar.(string)
	if n.typed == "" || text == "" {
		return fmt.Sprintf("%s:%d:%d", n.File, n.Line, offset+1)
	}
	wanted := []rune(strings.Join(strings.FieldsFunc(text[:min(offset+1, len(text))], unicode.IsSpace), ""))
	line := n.typedLine
	column := n.typedColumn
	for _, character := range n.typed {
		if len(wanted) > 0 && character == wanted[0] {
			wanted = wanted[1:]
		}
		if len(wanted) == 0 {
			break
		}
		column++
		if character == '\n' {
			line++
			column = 1
		}
	}
	return fmt.Sprintf("%s:%d:%d", n.File, line, column)
}
