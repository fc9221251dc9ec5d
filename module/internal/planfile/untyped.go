package planfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"

	msgpackwire "github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// A resource's values are msgpack that leaves their types to the provider's schema. JSON needs no types, but for one
// thing: a number that a float cannot hold, such as 0.1, is stored as a string.

// unknown stands for a value that is known only after the apply.
type unknown struct{}

// untyped gives a plain value. As in `show -json`, what is unknown is left out of a map, and is null elsewhere.
func (r *reader) untyped(data []byte) any {
	packed := r.packed(data)
	if r.err != nil {
		return nil
	}
	var value any
	value, r.err = decodeUntyped(msgpackwire.NewDecoder(bytes.NewReader(packed)))
	return nullIfUnknown(value)
}

func nullIfUnknown(value any) any {
	if _, isUnknown := value.(unknown); isUnknown {
		return nil
	}
	return value
}

func decodeUntyped(decoder *msgpackwire.Decoder) (any, error) {
	code, err := decoder.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case msgpcode.IsExt(code):
		return unknown{}, decoder.Skip()
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return decodeMap(decoder)
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		return decodeList(decoder)
	}
	scalar, err := decoder.DecodeInterfaceLoose()
	switch number := scalar.(type) {
	case int64, uint64:
		return json.Number(fmt.Sprint(number)), err
	case float64:
		return json.Number(strconv.FormatFloat(number, 'f', -1, 64)), err
	}
	return scalar, err
}

func decodeMap(decoder *msgpackwire.Decoder) (any, error) {
	length, err := decoder.DecodeMapLen()
	if err != nil {
		return nil, err
	}
	entries := make(map[string]any, length)
	for range length {
		key, err := decoder.DecodeString()
		if err != nil {
			return nil, err
		}
		entry, err := decodeUntyped(decoder)
		if err != nil {
			return nil, err
		}
		if _, isUnknown := entry.(unknown); !isUnknown {
			entries[key] = entry
		}
	}
	return entries, nil
}

func decodeList(decoder *msgpackwire.Decoder) (any, error) {
	length, err := decoder.DecodeArrayLen()
	if err != nil {
		return nil, err
	}
	// A value whose type the schema leaves open comes after that type, which is the only thing that is stored as bytes.
	if code, _ := decoder.PeekCode(); length == 2 && msgpcode.IsBin(code) {
		if err := decoder.Skip(); err != nil {
			return nil, err
		}
		return decodeUntyped(decoder)
	}
	items := make([]any, length)
	for i := range items {
		item, err := decodeUntyped(decoder)
		if err != nil {
			return nil, err
		}
		items[i] = nullIfUnknown(item)
	}
	return items, nil
}

// Field numbers of a path.
const (
	pathSteps         = 1
	stepName, stepKey = 1, 2
)

// paths gives each as its steps: names, keys and indexes.
func (r *reader) paths(all [][]byte) (paths [][]any) {
	for _, encoded := range all {
		steps := []any{}
		for _, encoded := range r.message(encoded).all(pathSteps) {
			step := r.message(encoded)
			if key := step.last(stepKey); key != nil {
				steps = append(steps, r.untyped(key))
			} else {
				steps = append(steps, string(step.last(stepName)))
			}
		}
		paths = append(paths, steps)
	}
	return paths
}

// marksOf mirrors a value's shape, with true at the end of each path.
func marksOf(paths [][]any) (marks any) {
	for _, path := range paths {
		marks = withMark(marks, path)
	}
	return marks
}

func withMark(marks any, path []any) any {
	if len(path) == 0 || marks == true {
		return true
	}
	switch step := path[0].(type) {
	case string:
		entries, _ := marks.(map[string]any)
		if entries == nil {
			entries = map[string]any{}
		}
		entries[step] = withMark(entries[step], path[1:])
		return entries
	case json.Number:
		if index, err := strconv.ParseUint(step.String(), 10, 20); err == nil {
			items, _ := marks.([]any)
			items = append(items, make([]any, max(0, int(index)+1-len(items)))...)
			items[index] = withMark(items[index], path[1:])
			return items
		}
	}
	// The step is a member of a set, and a set is sensitive as a whole.
	return true
}

// numerals tells a number from a string of the same digits, by whether the plan's text and its state quote it.
type numerals struct {
	text  string
	state []byte
	// isInDoubt is set once one was met that they have both ways, or not at all.
	isInDoubt    bool
	quoted, bare map[string]bool
}

var (
	numeral         = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d*[1-9])?$`)
	numeralInSource = regexp.MustCompile(`"?-?\d+(\.\d+)?"?`)
)

func mayBeNumber(text string) bool {
	if len(text) < len("0.1") || text[0] > '9' || !numeral.MatchString(text) {
		return false
	}
	const precision = 512                                                  // cty's
	number, _, _ := big.ParseFloat(text, 10, precision, big.ToNearestEven) // it is digits
	_, asInteger := number.Int64()
	_, asFloat := number.Float64()
	return asInteger != big.Exact && (asFloat != big.Exact || number.IsInt())
}

func (n *numerals) settle(value any) any {
	return jsonvalue.MapLeaves(value, func(leaf any) any {
		text, _ := leaf.(string)
		if !mayBeNumber(text) {
			return leaf
		}
		n.readSources()
		n.isInDoubt = n.isInDoubt || n.quoted[text] == n.bare[text]
		if n.bare[text] {
			return json.Number(text)
		}
		return text
	})
}

func (n *numerals) readSources() {
	if n.quoted != nil {
		return
	}
	n.quoted = map[string]bool{}
	n.bare = map[string]bool{}
	for _, source := range []string{n.text, string(n.state)} {
		for _, found := range numeralInSource.FindAllString(source, -1) {
			if text, err := strconv.Unquote(found); err == nil {
				n.quoted[text] = true
			} else {
				n.bare[found] = true
			}
		}
	}
}
