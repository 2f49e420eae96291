package schema

import (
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

// lastField returns the encoded value of the last field with this number and type in a message, or nil.
func lastField(message []byte, number protowire.Number, kind protowire.Type) (value []byte) {
	for len(message) > 0 {
		n, k, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if n == number && k == kind {
			value = message[protowire.SizeTag(n):size]
		}
		message = message[size:]
	}
	return value
}

func bytesField(message []byte, number protowire.Number) ([]byte, bool) {
	value, size := protowire.ConsumeBytes(lastField(message, number, protowire.BytesType))
	return value, size > 0
}

func stringOption(f protoreflect.FieldDescriptor, option protowire.Number) (string, bool) {
	value, ok := bytesField(encoded(f.Options()), option)
	return string(value), ok
}

func isSensitive(f protoreflect.FieldDescriptor) bool {
	option := lastField(encoded(f.Options()), contract.OptionSensitive, protowire.VarintType)
	value, _ := protowire.ConsumeVarint(option)
	return value != 0
}
