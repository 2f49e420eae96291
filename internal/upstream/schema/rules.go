package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

func rulesOf(f protoreflect.FieldDescriptor) *validate.FieldRules {
	rules, _ := proto.GetExtension(f.Options(), validate.E_Field).(*validate.FieldRules)
	return rules
}

// ruleWords put buf.validate's standard rules into words, by the rule's name. %s is its value.
var ruleWords = map[protoreflect.Name]string{
	"const":            "must be %s",
	"in":               "must be one of %s",
	"not_in":           "must not be any of %s",
	"lt":               "less than %s",
	"lte":              "at most %s",
	"gt":               "more than %s",
	"gte":              "at least %s",
	"len":              "exactly %s long",
	"min_len":          "at least %s long",
	"max_len":          "at most %s long",
	"len_bytes":        "exactly %s bytes long",
	"min_bytes":        "at least %s bytes long",
	"max_bytes":        "at most %s bytes long",
	"pattern":          "must match %s",
	"prefix":           "must start with %s",
	"suffix":           "must end with %s",
	"contains":         "must contain %s",
	"not_contains":     "must not contain %s",
	"min_items":        "at least %s",
	"max_items":        "at most %s",
	"min_pairs":        "at least %s",
	"max_pairs":        "at most %s",
	"within":           "within %s of now",
	"example":          "for example %s",
	"well_known_regex": "must be %s",
}

// ruleUnits are what those rules count, singular and plural.
var ruleUnits = map[protoreflect.Name][2]string{
	"len":       {"character", "characters"},
	"min_len":   {"character", "characters"},
	"max_len":   {"character", "characters"},
	"min_items": {"item", "items"},
	"max_items": {"item", "items"},
	"min_pairs": {"entry", "entries"},
	"max_pairs": {"entry", "entries"},
}

// switchWords do the same for the rules that are only on or off.
var switchWords = map[protoreflect.Name]string{
	"defined_only":        "must be one of the listed values",
	"unique":              "no item may be repeated",
	"finite":              "must be finite",
	"lt_now":              "must be in the past",
	"gt_now":              "must be in the future",
	"email":               "must be an email address",
	"hostname":            "must be a host name",
	"address":             "must be a host name or an IP address",
	"host_and_port":       "must be HOST:PORT",
	"uri":                 "must be an absolute URI",
	"uri_ref":             "must be a URI or a relative reference",
	"ip":                  "must be an IP address",
	"ipv4":                "must be an IPv4 address",
	"ipv6":                "must be an IPv6 address",
	"ip_prefix":           "must be a network in CIDR form",
	"ipv4_prefix":         "must be an IPv4 network in CIDR form",
	"ipv6_prefix":         "must be an IPv6 network in CIDR form",
	"ip_with_prefixlen":   "must be an IP address with a prefix length",
	"ipv4_with_prefixlen": "must be an IPv4 address with a prefix length",
	"ipv6_with_prefixlen": "must be an IPv6 address with a prefix length",
	"uuid":                "must be a UUID",
	"tuuid":               "must be a UUID without hyphens",
}

// innerWords introduce the rules on the parts of a list or a map.
var innerWords = map[protoreflect.Name]string{"items": "each item", "keys": "each key", "values": "each value"}

// describeRules returns a field's rules in words. enum is its type, if that is one.
func describeRules(rules *validate.FieldRules, enum protoreflect.EnumDescriptor) (words []string) {
	if rules == nil || rules.GetIgnore() == validate.Ignore_IGNORE_ALWAYS {
		return nil
	}
	m := rules.ProtoReflect()
	if typed := m.WhichOneof(m.Descriptor().Oneofs().ByName("type")); typed != nil {
		words = describeTyped(m.Get(typed).Message(), enum)
	}
	words = slices.Concat(words, celRules(rules.GetCel()), rules.GetCelExpression())
	if len(words) > 0 && rules.GetIgnore() == validate.Ignore_IGNORE_IF_ZERO_VALUE {
		words = append(words, "may be left empty")
	}
	return words
}

// describeTyped words the rules for one type, such as StringRules.
func describeTyped(rules protoreflect.Message, enum protoreflect.EnumDescriptor) (words []string) {
	for rule := range fieldsOf(rules.Descriptor()) {
		if !rules.Has(rule) {
			continue
		}
		name := rule.Name()
		value := rules.Get(rule)
		switch {
		case innerWords[name] != "":
			inner, _ := value.Message().Interface().(*validate.FieldRules)
			for _, text := range describeRules(inner, enum) {
				words = append(words, innerWords[name]+": "+text)
			}
		case ruleWords[name] != "":
			words = append(words, fmt.Sprintf(ruleWords[name], ruleValue(rule, value, enum)))
		case rule.Kind() == protoreflect.BoolKind && !rule.IsList():
			if value.Bool() && name != "strict" {
				byName := "must be a valid " + strings.ReplaceAll(string(name), "_", " ")
				words = append(words, cmp.Or(switchWords[name], byName))
			}
		default:
			words = append(words, fmt.Sprintf("%s: %s", name, ruleValue(rule, value, enum)))
		}
	}
	return words
}

func ruleValue(rule protoreflect.FieldDescriptor, value protoreflect.Value, enum protoreflect.EnumDescriptor) string {
	if !rule.IsList() {
		return oneRuleValue(rule, value, enum)
	}
	var texts []string
	for i := range value.List().Len() {
		texts = append(texts, oneRuleValue(rule, value.List().Get(i), enum))
	}
	return strings.Join(texts, ", ")
}

func oneRuleValue(
	rule protoreflect.FieldDescriptor, value protoreflect.Value, enum protoreflect.EnumDescriptor,
) string {
	ruleType := rule.ContainingMessage().Name()
	units, counts := ruleUnits[rule.Name()]
	if ruleType == "BytesRules" {
		units = [2]string{"byte", "bytes"}
	}
	switch {
	case counts && value.Uint() == 1:
		return "1 " + units[0]
	case counts:
		return value.String() + " " + units[1]
	case rule.Name() == "pattern":
		return value.String()
	case rule.Kind() == protoreflect.StringKind:
		return strconv.Quote(value.String())
	case rule.Enum() != nil:
		return enumName(rule.Enum(), value.Enum())
	case ruleType == "EnumRules" && enum != nil:
		return enumName(enum, protoreflect.EnumNumber(value.Int()))
	case rule.Message() != nil:
		text, _ := canonical(value.Message()) // a duration or a time that does not encode is shown as nothing
		return string(text)
	}
	return value.String()
}

func enumName(enum protoreflect.EnumDescriptor, number protoreflect.EnumNumber) string {
	if value := enum.Values().ByNumber(number); value != nil {
		return string(value.Name())
	}
	return strconv.Itoa(int(number))
}

// messageRules returns the rules that tie a message's fields together, in words.
func messageRules(m protoreflect.MessageDescriptor) []string {
	if m == nil {
		return nil
	}
	rules, _ := proto.GetExtension(m.Options(), validate.E_Message).(*validate.MessageRules)
	words := slices.Concat(celRules(rules.GetCel()), rules.GetCelExpression())
	for _, choice := range rules.GetOneof() {
		words = append(words, choiceWords(m, choice.GetFields(), choice.GetRequired()))
	}
	for i := range m.Oneofs().Len() {
		oneof := m.Oneofs().Get(i)
		if oneof.Fields().Len() < 2 || isWellKnown(m) {
			continue
		}
		var names []string
		for j := range oneof.Fields().Len() {
			names = append(names, string(oneof.Fields().Get(j).Name()))
		}
		choice, _ := proto.GetExtension(oneof.Options(), validate.E_Oneof).(*validate.OneofRules)
		words = append(words, choiceWords(m, names, choice.GetRequired()))
	}
	return words
}

func choiceWords(m protoreflect.MessageDescriptor, names []string, required bool) string {
	var spelled []string
	for _, name := range names {
		if f := findField(m, name); f != nil {
			spelled = append(spelled, f.JSONName())
		}
	}
	if required {
		return "set exactly one of " + strings.Join(spelled, ", ")
	}
	return "set at most one of " + strings.Join(spelled, ", ")
}

func celRules(rules []*validate.Rule) (texts []string) {
	for _, rule := range rules {
		texts = append(texts, cmp.Or(rule.GetMessage(), rule.GetExpression()))
	}
	return texts
}
