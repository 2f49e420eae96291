package schema

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Document is a component's input being built from the user's files. It gathers every
// problem, with the place where the value was written.
type Document struct {
	schema   *Schema
	contract contract.Contract
	input    protoreflect.Message
	problems yamldoc.Problems
	places   map[string]yamldoc.Position // by field path
	rejected map[string]bool             // paths that already have a problem
	secrets  []*yamldoc.Node             // the values of sensitive fields
}

// NewDocument returns an empty input, to be read as a contract says.
func (s *Schema) NewDocument(c contract.Contract) *Document {
	return &Document{
		schema: s, contract: c, input: dynamicpb.NewMessage(s.Input),
		places: map[string]yamldoc.Position{}, rejected: map[string]bool{},
	}
}

// Dialect returns the YAML that a contract's components read.
func Dialect(c contract.Contract) yamldoc.Dialect {
	if c.YAML12 {
		return yamldoc.YAML12
	}
	return yamldoc.YAML11
}

// Read fills the input from a mapping of its top-level fields. Paths in the
// manifest are reported from the manifest's own root.
func (d *Document) Read(input *yamldoc.Node) {
	d.secrets = secretsIn(input, d.schema.Input)
	for _, secret := range d.secrets {
		if secret.Text == mask.Text {
			d.problems.Add(secret.Position, "", "this sensitive value is masked, and would be deployed as it stands: write the manifest with 'planton load --show-secrets'")
		}
	}
	if d.contract.YAML12 {
		for _, at := range input.Merges() {
			d.problems.Add(at, "", "this release reads YAML 1.2, which has no << merge: write the keys out, or use an alias for the whole value")
		}
	}
	d.message(input, d.input, "")
	if kind := d.schema.Target.Fields().ByName("kind"); isText(kind) {
		d.target().Set(kind, protoreflect.ValueOfString(d.schema.Kind()))
	}
	if d.contract.ChecksAPIVersion {
		d.checkAPIVersion()
	}
}

func isText(f protoreflect.FieldDescriptor) bool {
	return f != nil && f.Kind() == protoreflect.StringKind && !f.IsList()
}

// checkAPIVersion lets a manifest leave its apiVersion out, but not name another.
func (d *Document) checkAPIVersion() {
	f, want := d.schema.Target.Fields().ByName("api_version"), d.schema.APIVersion()
	if want == "" {
		return
	}
	if got := d.target().Get(f).String(); got != "" && got != want {
		d.reject(d.places[f.JSONName()], f.JSONName(), "%.80q is not the version of %s in this release: write 'apiVersion: %s'", got, d.schema.Kind(), want)
	}
}

func (d *Document) target() protoreflect.Message {
	return d.input.Mutable(d.schema.Input.Fields().ByName("target")).Message()
}

// Err returns the problems found so far.
func (d *Document) Err() error { return d.problems.Err() }

// InputJSON returns the whole input, and TargetJSON the manifest, as canonical protobuf JSON.
func (d *Document) InputJSON() ([]byte, error) { return canonical(d.input) }

// TargetJSON is described with InputJSON.
func (d *Document) TargetJSON() ([]byte, error) { return canonical(d.target()) }

// MaskedJSON is TargetJSON with the values of sensitive fields hidden.
func (d *Document) MaskedJSON() ([]byte, error) {
	text, err := d.TargetJSON()
	if err != nil || len(d.secrets) == 0 {
		return text, err
	}
	manifest, err := yamldoc.Read("the manifest", bytes.NewReader(yamldoc.Portable(text)))
	if err != nil {
		return nil, err
	}
	for _, n := range secretsIn(manifest, d.schema.Target) {
		n.Text, n.Quoted = mask.Text, true
	}
	return manifest.AppendJSON(nil, yamldoc.YAML12), nil
}

func canonical(m protoreflect.Message) ([]byte, error) {
	text, err := protojson.Marshal(m.Interface())
	var compact bytes.Buffer // protojson varies its spaces on purpose
	err = cmp.Or(err, json.Compact(&compact, text))
	return compact.Bytes(), err
}

func (d *Document) reject(at yamldoc.Position, path, format string, args ...any) {
	d.rejected[path] = true
	d.problems.Add(at, path, format, args...)
}

func (d *Document) expect(n *yamldoc.Node, kind yamldoc.Kind, path string) bool {
	if n.Kind != kind {
		d.reject(n.Position, path, "expected %s, found %s", kind, n.Kind)
	}
	return n.Kind == kind
}

func (d *Document) message(n *yamldoc.Node, m protoreflect.Message, path string) {
	lines := map[protoreflect.FieldDescriptor]int{}
	for _, entry := range n.Fields {
		f, err := fieldNamed(m.Descriptor(), entry.Key)
		if err != nil {
			d.problems.Add(entry.Position, yamldoc.Join(path, entry.Key), "%v", err)
			continue
		}
		fieldPath := yamldoc.Join(path, f.JSONName())
		if m == d.input && f.Name() == "target" {
			fieldPath = ""
		}
		d.places[fieldPath] = entry.Position
		first, seen := lines[f]
		switch lines[f] = entry.Line; {
		case seen:
			d.reject(entry.Position, fieldPath, "duplicate key %q, first set on line %d in its other spelling; keep one of them", entry.Key, first)
		case entry.Value.Kind == yamldoc.Null && (f.IsList() || !takesNull(f)):
		case f.ContainingOneof() != nil && m.WhichOneof(f.ContainingOneof()) != nil:
			d.reject(entry.Position, fieldPath, "cannot be set together with %s", m.WhichOneof(f.ContainingOneof()).JSONName())
		default:
			d.field(entry.Value, m, f, fieldPath)
		}
	}
}

func takesNull(f protoreflect.FieldDescriptor) bool {
	return f.Message() != nil && f.Message().FullName() == "google.protobuf.Value"
}

func (d *Document) field(n *yamldoc.Node, m protoreflect.Message, f protoreflect.FieldDescriptor, path string) {
	switch {
	case f.IsList():
		if d.expect(n, yamldoc.List, path) {
			for i, item := range n.Items {
				itemPath := fmt.Sprintf("%s[%d]", path, i)
				d.places[itemPath] = item.Position
				// A bad item still takes its place, so that later ones keep their index.
				items := m.Mutable(f).List()
				value, _ := d.value(item, f, items.NewElement(), itemPath)
				items.Append(value)
			}
		}
	case f.IsMap():
		if d.expect(n, yamldoc.Map, path) {
			for _, entry := range n.Fields {
				entries, entryPath := m.Mutable(f).Map(), fmt.Sprintf("%s[%q]", path, entry.Key)
				d.places[entryPath] = entry.Position
				key, keyOK := d.value(&yamldoc.Node{Position: entry.Position, Kind: yamldoc.Scalar, Text: entry.Key}, f.MapKey(), f.MapKey().Default(), entryPath)
				if value, ok := d.value(entry.Value, f.MapValue(), entries.NewValue(), entryPath); ok && keyOK {
					entries.Set(key.MapKey(), value)
				}
			}
		}
	default:
		if value, ok := d.value(n, f, m.NewField(f), path); ok {
			m.Set(f, value)
		}
	}
}

// value reads one element of a field. empty is a new value of its type.
func (d *Document) value(n *yamldoc.Node, f protoreflect.FieldDescriptor, empty protoreflect.Value, path string) (protoreflect.Value, bool) {
	switch message := f.Message(); {
	case isWellKnown(message):
		if message.Name() == "StringValue" && n.Kind == yamldoc.Scalar {
			n = &yamldoc.Node{Position: n.Position, Kind: n.Kind, Text: n.Text, Quoted: true}
		}
		if protojson.Unmarshal(n.AppendJSON(nil, Dialect(d.contract)), empty.Message().Interface()) == nil {
			return empty, true
		}
		d.reject(n.Position, path, "this is not a valid %s", message.Name())
	case message != nil && n.Kind == yamldoc.Scalar && message.Fields().ByName("value_from") != nil:
		d.reject(n.Position, path, "expected a mapping: write {value: ...}")
	case message != nil:
		if d.expect(n, yamldoc.Map, path) {
			d.message(n, empty.Message(), path)
			return empty, true
		}
	case d.expect(n, yamldoc.Scalar, path):
		value, err := scalar(f, n, Dialect(d.contract))
		if err == nil {
			return value, true
		}
		if slices.Contains(d.secrets, n) {
			err = fmt.Errorf("this sensitive value is not a valid %s", f.Kind())
		}
		d.reject(n.Position, path, "%v", err)
	}
	return empty, false
}

// scalar reads text as the field's type, so that a string stays as it was typed.
func scalar(f protoreflect.FieldDescriptor, n *yamldoc.Node, dialect yamldoc.Dialect) (protoreflect.Value, error) {
	text := n.Text
	switch f.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text), nil
	case protoreflect.BoolKind:
		if value, ok := dialect.Bool(text); ok {
			return protoreflect.ValueOfBool(value), nil
		}
		return protoreflect.Value{}, fmt.Errorf("expected true or false, found %.40q", text)
	case protoreflect.BytesKind:
		data, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(text))
		if err != nil {
			err = errors.New("expected base64")
		}
		return protoreflect.ValueOfBytes(data), err
	case protoreflect.EnumKind:
		if value := f.Enum().Values().ByName(protoreflect.Name(text)); value != nil {
			return protoreflect.ValueOfEnum(value.Number()), nil
		}
		if number, err := strconv.ParseInt(text, 10, 32); err == nil {
			return protoreflect.ValueOfEnum(protoreflect.EnumNumber(number)), nil
		}
		names := enumNames(f.Enum())
		return protoreflect.Value{}, fmt.Errorf("%.40q is not one of %s%s", text, abridge(names), spelling.Suggest(text, names))
	}
	if plain, ok := yamldoc.Number(text); ok && !n.Quoted {
		text = plain
	}
	// JSON allows 2.0 and 1e3 for an integer.
	if whole, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") && whole == math.Trunc(whole) && math.Abs(whole) < 1<<53 {
		text = strconv.FormatFloat(whole, 'f', 0, 64)
	}
	value, err := number(f.Kind(), text)
	if err != nil {
		err = fmt.Errorf("expected a number that fits %s, found %.40q", f.Kind(), n.Text)
	}
	return value, err
}

func number(kind protoreflect.Kind, text string) (protoreflect.Value, error) {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, err := strconv.ParseInt(text, 10, 32)
		return protoreflect.ValueOfInt32(int32(n)), err
	case protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		n, err := strconv.ParseInt(text, 10, 64)
		return protoreflect.ValueOfInt64(n), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := strconv.ParseUint(text, 10, 32)
		return protoreflect.ValueOfUint32(uint32(n)), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, err := strconv.ParseUint(text, 10, 64)
		return protoreflect.ValueOfUint64(n), err
	case protoreflect.FloatKind:
		n, err := strconv.ParseFloat(text, 32)
		return protoreflect.ValueOfFloat32(float32(n)), err
	case protoreflect.DoubleKind:
		n, err := strconv.ParseFloat(text, 64)
		return protoreflect.ValueOfFloat64(n), err
	}
	return protoreflect.Value{}, fmt.Errorf("%s is not a kind of number", kind)
}

func abridge(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
