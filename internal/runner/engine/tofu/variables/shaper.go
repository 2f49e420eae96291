package variables

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

var null = cty.NullVal(cty.DynamicPseudoType)

// shaper walks a manifest beside its schema and the module's types. It goes on after a problem, to find them all.
type shaper struct {
	shapes contract.Shapes
	// isProjection is true if the spec is a custom resource's, whose names are those of JSON.
	isProjection bool
	hasSchema    bool
	uses         tfmodule.Uses

	problems, warnings []string
	// warned holds the attributes that have a warning, so that a list's elements do not each repeat it.
	warned map[string]bool
}

func newShaper(in Input) *shaper {
	s := &shaper{hasSchema: in.Schema != nil, warned: map[string]bool{}}
	if in.Schema != nil {
		s.shapes = contract.ShapesOf(in.Contract, string(in.Schema.Target.FullName()))
		s.isProjection = in.Schema.IsProjection()
	}
	if in.Module != nil {
		s.uses = in.Module.Uses()
	}
	return s
}

// place is where a value is: in the manifest's words, and as a key of [tfmodule.Uses].
type place struct{ manifest, module string }

func (p place) attribute(inManifest, inModule string) place {
	return place{manifest: p.manifest + "." + inManifest, module: p.module + "." + inModule}
}

func (p place) index(i int) place {
	return place{manifest: fmt.Sprintf("%s[%d]", p.manifest, i), module: p.module}
}

func (p place) key(key string) place {
	return place{manifest: fmt.Sprintf("%s[%q]", p.manifest, key), module: p.module}
}

// reject notes a problem, and returns something to go on with. No message may quote a value, which may be a secret.
func (s *shaper) reject(at place, format string, args ...any) cty.Value {
	s.problems = append(s.problems, at.manifest+" "+fmt.Sprintf(format, args...))
	return null
}

func (s *shaper) mismatch(value cty.Value, want cty.Type, at place) cty.Value {
	return s.reject(at, "is %s, but the module takes %s", describe(value.Type()), describe(want))
}

func describe(t cty.Type) string {
	switch {
	case t == cty.String:
		return "text"
	case t == cty.Number:
		return "a number"
	case t == cty.Bool:
		return "true or false"
	case isSequence(t):
		return "a list"
	}
	return "a mapping"
}

// warn takes a format with one verb, for the manifest's path.
func (s *shaper) warn(at place, format string) {
	if !s.warned[at.module] {
		s.warned[at.module] = true
		s.warnings = append(s.warnings, fmt.Sprintf(format, at.manifest))
	}
}

func isOpen(t cty.Type) bool { return t == cty.DynamicPseudoType }

func isSequence(t cty.Type) bool { return t.IsListType() || t.IsSetType() || t.IsTupleType() }

func isEmpty(value cty.Value) bool { return value.CanIterateElements() && value.LengthInt() == 0 }
