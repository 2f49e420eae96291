package manifest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// filling is a copy of an input, in which references and secret inputs have their values.
type filling struct {
	input *yamldoc.Node
	// standIns take the place of the secret inputs that are not read.
	standIns           []standIn
	unresolved, unread yamldoc.Problems
	exposed            []string
}

type standIn struct {
	path, text string
	written    *yamldoc.Node
}

// standInPrefix starts a text that no user writes.
const standInPrefix = "planton-unread-secret-"

// IsUnread reports whether a value of an effective manifest only stands in for a secret input.
func IsUnread(text string) bool { return strings.HasPrefix(text, standInPrefix) }

func (m *Manifest) fill(r Recipe) (*filling, error) {
	f := &filling{input: clone(m.input)}
	inputs, err := m.secrets.find(r.Schema, f.input, m.Anchor)
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		f.fillSecret(input, m.secrets, r)
		if !input.slot.IsSensitive && strings.HasPrefix(input.slot.Path, "spec.") {
			f.exposed = append(f.exposed, input.slot.Path)
		}
	}
	if r.Schema == nil || r.Shown {
		return f, nil
	}
	references, _ := r.Schema.Links(f.input.Get("target"))
	for _, reference := range references {
		values := r.Values[reference.Path]
		if r.Unknown != "" {
			values = []schema.Value{{Text: r.Unknown}}
		}
		f.fillReference(reference, values)
	}
	return f, nil
}

func (f *filling) fillReference(reference schema.Reference, values []schema.Value) {
	if len(values) > 0 {
		reference.Fill(values)
		return
	}
	reference.DropKind()
	f.unresolved.Add(reference.Position, reference.Path+".valueFrom", "%s", NothingResolves(reference))
}

// NothingResolves says why a reference may not stay, and what to do about it in one manifest.
func NothingResolves(reference schema.Reference) string {
	return "nothing resolves this reference, so the component would get an empty value; " +
		"write value in its place, or pass --set " + reference.Path + ".value=..."
}

func (f *filling) fillSecret(input secretInput, from *secretInputs, r Recipe) {
	node := input.slot.Node
	if !r.Shown && r.Unknown == "" {
		text, err := from.read(input.origin, r.OwnFiles)
		if err == nil {
			*node = yamldoc.Node{Position: node.Position, Kind: yamldoc.Scalar, Text: text, Quoted: true, Secret: true}
			return
		}
		f.unread.Add(node.Position, input.slot.Path, "%v", err)
	}
	text := fmt.Sprintf("%s%d%s", standInPrefix, len(f.standIns), r.Unknown)
	f.standIns = append(f.standIns, standIn{path: input.slot.Path, text: text, written: clone(node)})
	*node = yamldoc.Node{Position: node.Position, Kind: yamldoc.Scalar, Text: text, Quoted: true}
}

func (f *filling) confidential() (values []string) {
	for n := range f.input.All {
		if n.Secret {
			values = append(values, n.Text)
		}
	}
	return values
}

// annotate adds what is known of the filling to the manifest that was built from it.
func (f *filling) annotate(e Effective, r Recipe) (_ Effective, err error) {
	e.Confidential = f.confidential()
	e.Exposed = f.exposed
	e.Unresolved = f.unresolved.Err()
	e.Unread = f.unread.Err()
	if !r.Shown || len(f.standIns) == 0 {
		return e, nil
	}
	e.Target, e.Masked, err = f.asWritten(e.Target, e.Masked)
	return e, err
}

// asWritten puts each secret input back in its stand-in's place, in a manifest and in its masked twin.
func (f *filling) asWritten(target, masked []byte) (_, _ []byte, err error) {
	var twins [2][]*yamldoc.Node
	for i, text := range [][]byte{target, masked} {
		doc, err := yamldoc.Read("the manifest", bytes.NewReader(text))
		if err != nil {
			return nil, nil, err
		}
		twins[i] = slices.Collect(doc.All)
	}
	for i, n := range twins[0] {
		at := slices.IndexFunc(f.standIns, func(s standIn) bool { return s.text == n.Text })
		if at >= 0 {
			*n = *f.standIns[at].written
			*twins[1][i] = *n
		}
	}
	encode := func(root *yamldoc.Node) []byte { return yamldoc.Portable(root.AppendJSON(nil, yamldoc.YAML12)) }
	return encode(twins[0][0]), encode(twins[1][0]), nil
}
