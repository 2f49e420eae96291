package input

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// hints give the example that suits a field whose name ends in a word.
var hints = []struct{ ending, example string }{
	{"region", "us-east-1"},
	{"cpu", "100m"},
	{"memory", "128Mi"},
	{"size", "1Gi"},
	{"schedule", "0 0 * * *"},
	{"url", "https://example.com"},
	{"repo", "https://example.com"},
	{"version", "1.0.0"},
	{"cidr", "10.0.0.0/16"},
	{"hostname", "example.com"},
	{"domain", "example.com"},
	{"email", "you@example.com"},
	{"directory", "/tmp/example"},
	{"path", "/example"},
}

// usualTexts are tried in turn where a rule refuses the others.
var usualTexts = []string{
	"example", "example.com", "https://example.com", "/example", "you@example.com", "1.0.0", "v1.0.0", "1Gi", "100m",
	"30s", "1", "10.0.0.0/16", "10.0.0.1", "2001:db8::1", "example.com:443", "0 0 * * *", "EXAMPLE", "example/example",
	"123456789012", "arn:aws:iam::123456789012:role/example", "00000000-0000-4000-8000-000000000000", "{}",
}

var usualNumbers = []string{"1", "2", "3", "10", "80", "100", "1024", "3600", "0"}

var wellKnownExamples = map[protoreflect.Name][]string{
	"Duration":  {"30s", "3600s"},
	"Timestamp": {"2030-01-31T12:00:00Z"},
	"Value":     {"example"},
	"FieldMask": {"example"},
}

func rulesOf(f protoreflect.FieldDescriptor) *validate.FieldRules {
	rules, _ := proto.GetExtension(f.Options(), validate.E_Field).(*validate.FieldRules)
	return rules
}

// elementRulesOf returns the rules on a field's value, or on each of them.
func elementRulesOf(f protoreflect.FieldDescriptor) *validate.FieldRules {
	switch {
	case f.IsList():
		return rulesOf(f).GetRepeated().GetItems()
	case f.IsMap():
		return rulesOf(f).GetMap().GetValues()
	}
	return rulesOf(f)
}

// examplesOf returns what a field, or each of its elements, might be given, the likeliest first. An object has none.
func examplesOf(f protoreflect.FieldDescriptor) []string {
	var examples []string
	if value, _ := schema.DefaultOf(f); value != "" && !f.IsList() && !f.IsMap() && f.Message() == nil {
		examples = append(examples, value)
	}
	rules := elementRulesOf(f)
	element := elementOf(f)
	switch element.Kind() {
	case protoreflect.StringKind:
		return append(examples, exampleTexts(f, rules.GetString())...)
	case protoreflect.BoolKind:
		return append(examples, "true", "false")
	case protoreflect.BytesKind:
		return append(examples, "ZXhhbXBsZQ==")
	case protoreflect.EnumKind:
		return append(examples, exampleValues(f)...)
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return exampleMessages(element.Message())
	}
	named := digits.FindAllString(expressionsOn(f), -1)
	return slices.Concat(examples, usualNumbers[:1], bounds(rules), named, usualNumbers[1:])
}

func exampleMessages(m protoreflect.MessageDescriptor) []string {
	switch {
	case !isWellKnown(m):
		return nil
	case isWrapper(m):
		return examplesOf(m.Fields().Get(0))
	}
	return wellKnownExamples[m.Name()]
}

// exampleValues puts last the value that means unset.
func exampleValues(f protoreflect.FieldDescriptor) []string {
	const most = 20
	unset := string(elementOf(f).Enum().Values().Get(0).Name())
	names := slices.DeleteFunc(allowedValues(f), func(name string) bool { return name == unset })
	return append(names[:min(len(names), most)], unset)
}

func exampleTexts(f protoreflect.FieldDescriptor, rules *validate.StringRules) []string {
	texts := slices.Concat([]string{rules.GetConst()}, rules.GetIn(), rules.GetExample())
	if schema.IsMarked(f, contract.OptionSensitive) {
		texts = append(texts, "change-me")
	}
	for _, hint := range hints {
		if strings.HasSuffix(string(f.Name()), hint.ending) {
			texts = append(texts, hint.example)
		}
	}
	const longest = 256
	length := int(min(max(rules.GetMinLen(), rules.GetLen()), longest))
	texts = append(texts, rules.GetPrefix()+"example"+rules.GetContains()+rules.GetSuffix())
	texts = append(texts, usualTexts...)
	texts = append(texts, sample(rules.GetPattern()), strings.Repeat("x", length))
	texts = append(texts, textsIn(expressionsOn(f))...)
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// expressionsOn returns a field's own rules, and those of its message that name it.
func expressionsOn(f protoreflect.FieldDescriptor) string {
	var expressions []string
	for _, rule := range rulesOf(f).GetCel() {
		expressions = append(expressions, rule.GetExpression())
	}
	shared, _ := proto.GetExtension(f.ContainingMessage().Options(), validate.E_Message).(*validate.MessageRules)
	for _, rule := range shared.GetCel() {
		if strings.Contains(rule.GetExpression(), "this."+string(f.Name())) {
			expressions = append(expressions, rule.GetExpression())
		}
	}
	return strings.Join(expressions, " ")
}

// These are the literals in an expression.
var (
	quoted = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	digits = regexp.MustCompile(`\b\d{1,9}\b`)
)

// textsIn returns each literal, or for one that is a pattern something that it matches.
func textsIn(expressions string) (texts []string) {
	for _, literal := range quoted.FindAllStringSubmatch(expressions, -1) {
		text := strings.ReplaceAll(literal[1]+literal[2], `\\`, `\`)
		if strings.HasPrefix(text, "^") {
			text = sample(text)
		}
		texts = append(texts, text, text+"example")
	}
	return texts
}

// bounds returns the numbers that a field's rules name, and those just beside them.
func bounds(rules *validate.FieldRules) (numbers []string) {
	if rules == nil {
		return nil
	}
	m := rules.ProtoReflect()
	typed := m.WhichOneof(m.Descriptor().Oneofs().ByName("type"))
	if typed == nil {
		return nil
	}
	ofType := m.Get(typed).Message()
	for rule := range fieldsOf(ofType.Descriptor()) {
		if !ofType.Has(rule) {
			continue
		}
		value := ofType.Get(rule)
		if rule.IsList() {
			value = value.List().Get(0)
		}
		n, err := strconv.ParseFloat(value.String(), 64)
		if err != nil {
			continue
		}
		for _, near := range []float64{n, n + 1, n - 1} {
			numbers = append(numbers, strconv.FormatFloat(near, 'f', -1, 64))
		}
	}
	return numbers
}

// sample returns a short text that a pattern matches, or nothing.
func sample(pattern string) string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	return sampleOf(parsed)
}

func sampleOf(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		return sampleOfClass(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCapture, syntax.OpPlus:
		return sampleOf(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(sampleOf(re.Sub[0]), re.Min)
	case syntax.OpAlternate:
		return cmp.Or(sampleOf(re.Sub[0]), sampleOf(re.Sub[1]))
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range re.Sub {
			text.WriteString(sampleOf(part))
		}
		return text.String()
	}
	return ""
}

// sampleOfClass prefers what reads well. ranges are pairs of a first and a last character.
func sampleOfClass(ranges []rune) string {
	for _, c := range "a1A" {
		for pair := range slices.Chunk(ranges, 2) {
			if pair[0] <= c && c <= pair[1] {
				return string(c)
			}
		}
	}
	return string(ranges[:min(len(ranges), 1)])
}
