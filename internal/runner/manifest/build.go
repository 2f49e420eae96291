package manifest

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// Recipe says how an input is built.
type Recipe struct {
	// Schema is nil for a program that has none, whose manifest passes through.
	Schema   *schema.Schema
	Contract contract.Contract
	// CreateParents is passed to [schema.Document.ApplyDefaults].
	CreateParents bool
	// Rules has the spec's rules checked, beside its types.
	Rules bool
	// Values are those of references, by the path of each one's field.
	Values map[string][]schema.Value
	// OwnFiles are the files and folders with planton's own credentials, which no secret input may read.
	OwnFiles []string
	// Shown is for a manifest that is only printed. Its references and secret inputs stay as they are written.
	Shown bool
	// Unknown, unless empty, is the value of every reference, and is in that of every secret input. None is read.
	Unknown string
}

// Effective is a manifest as it will be deployed, in JSON that a YAML parser reads the same way.
type Effective struct {
	// Edited is the manifest with --set applied, which may have changed its steering keys.
	Edited *Manifest
	// Input is all that the component gets, and Target the manifest in it.
	Input, Target []byte
	// Masked is Target without the values of sensitive fields, which are Secrets.
	Masked  []byte
	Secrets []string
	// Confidential are those of the Secrets that are written in no manifest.
	Confidential []string
	// Exposed are the paths of the secret inputs in fields of the spec that are not sensitive.
	Exposed []string
	// Unresolved and Unread say which references and which secret inputs have no value, or are nil.
	// With either, the input is not fit for a program.
	Unresolved, Unread error
}

// Build applies --set, references, secret inputs and defaults, to a copy.
func (m *Manifest) Build(r Recipe) (Effective, error) {
	edited, err := m.Edited(r.Schema)
	if err != nil {
		return Effective{}, err
	}
	filled, err := edited.fill(r)
	if err != nil {
		return Effective{}, err
	}
	effective, err := m.convert(filled, r)
	if err != nil {
		return Effective{}, err
	}
	effective.Edited = edited
	return filled.annotate(effective, r)
}

func (m *Manifest) convert(filled *filling, r Recipe) (Effective, error) {
	if r.Schema == nil {
		dialect := schema.Dialect(r.Contract)
		input := yamldoc.Portable(filled.input.AppendJSON(nil, dialect))
		target := yamldoc.Portable(filled.input.Get("target").AppendJSON(nil, dialect))
		return Effective{Input: input, Target: target, Masked: target, Secrets: filled.confidential()}, nil
	}
	doc := r.Schema.NewDocument(r.Contract)
	doc.Read(filled.input)
	for _, standIn := range filled.standIns {
		doc.Excuse(standIn.path)
	}
	err := m.complete(doc, r)
	// The manifest's own problems may be the cause of any other.
	if problems := doc.Err(); problems != nil {
		return Effective{}, problems
	}
	if err != nil {
		return Effective{}, err
	}
	return effectiveOf(doc)
}

func (m *Manifest) complete(doc *schema.Document, r Recipe) error {
	if !m.verbatim {
		if err := doc.ApplyDefaults(r.CreateParents); err != nil {
			return err
		}
	}
	if !r.Rules {
		return nil
	}
	return doc.Validate()
}

func effectiveOf(doc *schema.Document) (Effective, error) {
	input, err := doc.InputJSON()
	if err != nil {
		return Effective{}, err
	}
	target, err := doc.TargetJSON()
	if err != nil {
		return Effective{}, err
	}
	masked, err := doc.MaskedJSON()
	if err != nil {
		return Effective{}, err
	}
	return Effective{
		Input:   yamldoc.Portable(input),
		Target:  yamldoc.Portable(target),
		Masked:  yamldoc.Portable(masked),
		Secrets: doc.Secrets(),
	}, nil
}

// Edited returns a manifest with --set applied. s may be nil.
func (m *Manifest) Edited(s *schema.Schema) (*Manifest, error) {
	if len(m.set) == 0 {
		return m, nil
	}
	edited := *m
	edited.set = nil
	edited.input = clone(m.input)
	edited.target = edited.input.Get("target")
	for _, flag := range m.set {
		if err := schema.Set(s, edited.target, flag); err != nil {
			return nil, err
		}
	}
	return &edited, nil
}

func clone(n *yamldoc.Node) *yamldoc.Node {
	copied := *n
	copied.Items = slices.Clone(n.Items)
	for i, item := range n.Items {
		copied.Items[i] = clone(item)
	}
	copied.Fields = slices.Clone(n.Fields)
	for i, field := range n.Fields {
		copied.Fields[i].Value = clone(field.Value)
	}
	return &copied
}

// Secrets returns the values of sensitive fields and secret inputs, whatever else is wrong with the manifest.
func (m *Manifest) Secrets(s *schema.Schema) []string {
	input := m.input
	if filled, err := m.fill(Recipe{Schema: s}); err == nil {
		input = filled.input
	}
	doc := s.NewDocument(contract.Contract{})
	doc.Read(input)
	return doc.Secrets()
}
