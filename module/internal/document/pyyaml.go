package document

import (
	"bytes"
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var (
	oldBoolean = regexp.MustCompile(`^(?:(yes|Yes|YES|on|On|ON)|no|No|NO|off|Off|OFF)$`)
	oldInteger = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)
	oldBase60  = regexp.MustCompile(`^[1-9][0-9_]*(:[0-5]?[0-9])+$`)
	oldFloat   = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
)

// AsPython returns the value as a Python program reads it, by YAML 1.1: no is false, 0644 is 420, and 1.10 is 1.1.
func (n *Node) AsPython() *Node {
	if n == nil {
		return nil
	}
	read := *n
	switch {
	case n.IsMap():
		read.entries = map[string]*Node{}
		for key, entry := range n.entries {
			read.entries[key] = entry.AsPython()
		}
	case n.IsList():
		read.items = []*Node{}
		for _, item := range n.items {
			read.items = append(read.items, item.AsPython())
		}
	case n.unquoted != "":
		read.scalar = oldScalar(n.unquoted, n.scalar)
	}
	return &read
}

func oldScalar(text string, usual any) any {
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case oldBoolean.MatchString(text):
		return oldBoolean.FindStringSubmatch(text)[1] != ""
	case oldInteger.MatchString(text):
		if number, isValid := new(big.Int).SetString(digits, 0); isValid {
			return json.Number(number.String())
		}
	case oldBase60.MatchString(text):
		sum := 0
		for part := range strings.SplitSeq(digits, ":") {
			value, _ := strconv.Atoi(part) // the pattern has only digits
			sum = sum*60 + value
		}
		return json.Number(strconv.Itoa(sum))
	case oldFloat.MatchString(text):
		number, _ := strconv.ParseFloat(digits, 64) // likewise
		spelt := strconv.FormatFloat(number, 'f', -1, 64)
		if !strings.Contains(spelt, ".") {
			spelt += ".0"
		}
		return json.Number(spelt)
	}
	// 1e3 is a number only to later YAML.
	if _, isNumber := usual.(json.Number); isNumber {
		return text
	}
	return usual
}

// MarshalJSON writes maps in their own order.
func (n *Node) MarshalJSON() ([]byte, error) {
	if n.IsList() {
		return json.Marshal(n.items)
	}
	if !n.IsMap() {
		return json.Marshal(n.scalar)
	}
	var pairs [][]byte
	for _, key := range n.keys {
		name, _ := json.Marshal(key) // a string always encodes
		value, err := json.Marshal(n.entries[key])
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, append(append(name, ':'), value...))
	}
	return append(append([]byte("{"), bytes.Join(pairs, []byte(","))...), '}'), nil
}
