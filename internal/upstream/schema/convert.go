package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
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
	for n := range input.All {
		if n.Secret {
			d.secrets = append(d.secrets, n)
		}
	}
	for _, secret := range d.secrets {
		if secret.Text == mask.Text {
			d.problems.Add(secret.Position, "", "this sensitive value is masked, and would be deployed as it stands: "+
				"write the manifest with 'planton load --show-secrets'")
		}
	}
	if d.contract.YAML12 {
		for _, at := range input.Merges() {
			d.problems.Add(at, "", "this release reads YAML 1.2, which has no << merge: "+
				"write the keys out, or use an alias for the whole value")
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
	want := d.schema.APIVersion()
	if want == "" {
		return
	}
	f := d.schema.Target.Fields().ByName("api_version")
	if got := d.target().Get(f).String(); got != "" && got != want {
		const format = "%.80q is not the version of %s in this release: write 'apiVersion: %s'"
		d.reject(d.places[f.JSONName()], f.JSONName(), format, got, d.schema.Kind(), want)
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
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer // protojson varies its spaces on purpose
	if err := json.Compact(&compact, text); err != nil {
		return nil, err
	}
	return compact.Bytes(), nil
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
		lines[f] = entry.Line
		switch {
		case seen:
			const format = "duplicate key %q, first set on line %d in its other spelling; keep one of them"
			d.reject(entry.Position, fieldPath, format, entry.Key, first)
		case entry.Value.Kind == yamldoc.Null && (f.IsList() || !takesNull(f)):
		case f.ContainingOneof() != nil && m.WhichOneof(f.ContainingOneof()) != nil:
			other := m.WhichOneof(f.ContainingOneof())
			d.reject(entry.Position, fieldPath, "cannot be set together with %s", other.JSONName())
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
		d.list(n, m, f, path)
	case f.IsMap():
		d.mapping(n, m, f, path)
	default:
		if value, ok := d.value(n, f, m.NewField(f), path); ok {
			m.Set(f, value)
		}
	}
}

func (d *Document) list(n *yamldoc.Node, m protoreflect.Message, f protoreflect.FieldDescriptor, path string) {
	if !d.expect(n, yamldoc.List, path) {
		return
	}
	for i, item := range n.Items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		d.places[itemPath] = item.Position
		// A bad item still takes its place, so that later ones keep their index.
		items := m.Mutable(f).List()
		value, _ := d.value(item, f, items.NewElement(), itemPath)
		items.Append(value)
	}
}

func (d *Document) mapping(n *yamldoc.Node, m protoreflect.Message, f protoreflect.FieldDescriptor, path string) {
	if !d.expect(n, yamldoc.Map, path) {
		return
	}
	for _, entry := range n.Fields {
		entryPath := fmt.Sprintf("%s[%q]", path, entry.Key)
		d.places[entryPath] = entry.Position
		entries := m.Mutable(f).Map()
		keyNode := &yamldoc.Node{Position: entry.Position, Kind: yamldoc.Scalar, Text: entry.Key}
		key, keyOK := d.value(keyNode, f.MapKey(), f.MapKey().Default(), entryPath)
		value, valueOK := d.value(entry.Value, f.MapValue(), entries.NewValue(), entryPath)
		if keyOK && valueOK {
			entries.Set(key.MapKey(), value)
		}
	}
}

// value reads one element of a field. empty is a new value of its type.
func (d *Document) value(
	n *yamldoc.Node, f protoreflect.FieldDescriptor, empty protoreflect.Value, path string,
) (protoreflect.Value, bool) {
	message := f.Message()
	switch {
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
