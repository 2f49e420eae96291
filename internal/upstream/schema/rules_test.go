package schema

import (
	"strings"
	"testing"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/planton-mirror/planton-mirror/examples/api"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestRulesInWords(t *testing.T) {
	for text, want := range map[string]string{
		`{"string": {"minLen": 1, "maxLen": 63, "pattern": "^\\w+$"}}`:          `at least 1 character long; at most 63 characters long; must match ^\w+$`,
		`{"string": {"in": ["a", "b"]}, "ignore": "IGNORE_IF_ZERO_VALUE"}`:      `must be one of "a", "b"; may be left empty`,
		`{"string": {"email": true}}`:                                           "must be an email address",
		`{"string": {"email": true}, "ignore": "IGNORE_ALWAYS"}`:                "",
		`{"bytes": {"len": 16}}`:                                                "exactly 16 bytes long",
		`{"int32": {"gte": 0, "lt": 10}}`:                                       "less than 10; at least 0",
		`{"bool": {"const": false}}`:                                            "must be false",
		`{"enum": {"definedOnly": true, "notIn": [0]}}`:                         "must be one of the listed values; must not be any of theme_unspecified",
		`{"duration": {"lte": "60s"}}`:                                          `at most "60s"`,
		`{"repeated": {"minItems": 2, "items": {"string": {"prefix": "x"}}}}`:   `at least 2 items; each item: must start with "x"`,
		`{"map": {"maxPairs": 1}}`:                                              "at most 1 entry",
		`{"cel": [{"message": "must be even", "expression": "this % 2 == 0"}]}`: "must be even",
		`{"required": true}`:                                                    "",
	} {
		rules := &validate.FieldRules{}
		tk.OK(t, protojson.Unmarshal([]byte(text), rules))
		tk.Equal(t, text, strings.Join(describeRules(rules, api.Theme_dark.Descriptor()), "; "), want)
	}
}

func TestAChoiceOfFieldsInWords(t *testing.T) {
	words := messageRules(new(api.StringValueOrRef).ProtoReflect().Descriptor())
	tk.Equal(t, "the rules", strings.Join(words, "; "), "set at most one of value, valueFrom")
}
