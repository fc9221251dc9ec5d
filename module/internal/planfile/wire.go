package planfile

import (
	"bytes"
	"errors"

	msgpackwire "github.com/vmihailenco/msgpack/v5"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"
	"google.golang.org/protobuf/encoding/protowire"
)

// message is a protobuf message, read without its schema.
type message struct {
	blobs   map[protowire.Number][][]byte
	numbers map[protowire.Number]uint64
}

func (m message) all(field protowire.Number) [][]byte  { return m.blobs[field] }
func (m message) number(field protowire.Number) uint64 { return m.numbers[field] }

func (m message) last(field protowire.Number) []byte {
	if blobs := m.blobs[field]; len(blobs) > 0 {
		return blobs[len(blobs)-1]
	}
	return nil
}

func (m message) texts(field protowire.Number) (texts []string) {
	for _, blob := range m.blobs[field] {
		texts = append(texts, string(blob))
	}
	return texts
}

// reader keeps the first error, so that its caller checks once.
type reader struct{ err error }

func (r *reader) message(data []byte) message {
	parsed := message{map[protowire.Number][][]byte{}, map[protowire.Number]uint64{}}
	for len(data) > 0 && r.err == nil {
		field, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			r.err = protowire.ParseError(size)
			break
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		switch kind {
		case protowire.BytesType:
			blob, _ := protowire.ConsumeBytes(data[tagSize:])
			parsed.blobs[field] = append(parsed.blobs[field], blob)
		case protowire.VarintType:
			parsed.numbers[field], _ = protowire.ConsumeVarint(data[tagSize:])
		}
		data = data[size:]
	}
	return parsed
}

// packed unwraps the msgpack of a DynamicValue message.
func (r *reader) packed(data []byte) []byte {
	packed := r.message(data).last(valueMsgpack)
	// cty allocates for the length that a collection claims, so first see that the items are there.
	if r.err == nil && msgpackwire.NewDecoder(bytes.NewReader(packed)).Skip() != nil {
		r.err = errors.New("a value in the plan is cut short")
	}
	return packed
}

func (r *reader) value(data []byte, kind cty.Type) cty.Value {
	value := cty.NullVal(cty.DynamicPseudoType)
	if packed := r.packed(data); r.err == nil {
		value, r.err = msgpack.Unmarshal(packed, kind)
	}
	return value
}
