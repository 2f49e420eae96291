package schema

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// encoded returns options as they are on the wire, from which upstream's are read by number. Its unknown
// fields would not do: in a program that links upstream's API beside this package, they are known.
func encoded(options proto.Message) []byte {
	raw, _ := proto.Marshal(options) // they were decoded from these bytes
	return raw
}

// allFields returns the encoded values of the fields with this number and type in a message.
func allFields(message []byte, number protowire.Number, kind protowire.Type) (values [][]byte) {
	for len(message) > 0 {
		n, k, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if n == number && k == kind {
			values = append(values, message[protowire.SizeTag(n):size])
		}
		message = message[size:]
	}
	return values
}

// lastField returns the last of those, or nil.
func lastField(message []byte, number protowire.Number, kind protowire.Type) []byte {
	values := allFields(message, number, kind)
	if len(values) == 0 {
		return nil
	}
	return values[len(values)-1]
}

// numberField returns a number, an enum or a boolean. It is zero if the message has none.
func numberField(message []byte, number protowire.Number) uint64 {
	value, _ := protowire.ConsumeVarint(lastField(message, number, protowire.VarintType))
	return value
}

// numbersField returns a list of numbers, packed or not.
func numbersField(message []byte, number protowire.Number) (numbers []uint64) {
	runs := allFields(message, number, protowire.VarintType)
	for _, packed := range allFields(message, number, protowire.BytesType) {
		run, _ := protowire.ConsumeBytes(packed)
		runs = append(runs, run)
	}
	for rest := slices.Concat(runs...); len(rest) > 0; {
		value, size := protowire.ConsumeVarint(rest)
		if size < 0 {
			break
		}
		numbers = append(numbers, value)
		rest = rest[size:]
	}
	return numbers
}

func bytesField(message []byte, number protowire.Number) ([]byte, bool) {
	value, size := protowire.ConsumeBytes(lastField(message, number, protowire.BytesType))
	return value, size > 0
}

func stringOption(f protoreflect.FieldDescriptor, option protowire.Number) (string, bool) {
	value, ok := bytesField(encoded(f.Options()), option)
	return string(value), ok
}

func isSensitive(f protoreflect.FieldDescriptor) bool { return IsMarked(f, contract.OptionSensitive) }
