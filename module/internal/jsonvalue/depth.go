package jsonvalue

import (
	"bytes"
	"encoding/json"
)

// LineTooDeep gives the line on which JSON nests deeper than the limit, or 0. It takes no recursion.
func LineTooDeep(data []byte, limit int) int {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for depth := 0; depth <= limit; {
		token, err := decoder.Token()
		switch {
		case err != nil:
			return 0
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
	return 1 + bytes.Count(data[:decoder.InputOffset()], []byte("\n"))
}
