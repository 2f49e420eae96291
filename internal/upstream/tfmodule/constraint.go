package tfmodule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions"
	"github.com/apparentlymart/go-versions/versions/constraints"

	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func parseConstraint(text string) (constraints.IntersectionSpec, error) {
	if hasHugeNumber(text) {
		return nil, fmt.Errorf("%.80q is not a version constraint: a number is too long", text)
	}
	terms, err := constraints.ParseRubyStyleMulti(text)
	if err != nil {
		return nil, fmt.Errorf(`%.80q is not a version constraint, such as "~> 2.35": %.200s`, text, err.Error())
	}
	return terms, nil
}

func parseVersion(text string) (versions.Version, bool) {
	if !tofudist.IsVersion(text) || hasHugeNumber(text) {
		return versions.Unspecified, false
	}
	version, err := versions.ParseVersion(text)
	return version, err == nil
}

// hasHugeNumber finds what might overflow 64 bits, at which the library panics.
func hasHugeNumber(text string) bool {
	numbers := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	return slices.ContainsFunc(numbers, func(number string) bool { return len(number) > 18 })
}

// operator is how a lock writes one sort of term.
type operator struct {
	op     constraints.SelectionOp
	prefix string
}

// operators are in the order in which a lock lists the terms that have the same version.
var operators = []operator{
	{constraints.OpGreaterThan, "> "},
	{constraints.OpGreaterThanOrEqual, ">= "},
	{constraints.OpEqual, ""},
	{constraints.OpGreaterThanOrEqualPatchOnly, "~> "},
	{constraints.OpGreaterThanOrEqualMinorOnly, "~> "},
	{constraints.OpLessThanOrEqual, "<= "},
	{constraints.OpLessThan, "< "},
	{constraints.OpNotEqual, "!= "},
}

func rankOf(term constraints.SelectionSpec) int {
	return slices.IndexFunc(operators, func(o operator) bool { return o.op == term.Operator })
}

// formatConstraint writes terms in the one form that tofu accepts in a lock.
func formatConstraint(terms constraints.IntersectionSpec) string {
	terms = slices.Clone(terms)
	for i := range terms {
		terms[i].Boundary = terms[i].Boundary.ConstrainToZero()
	}
	slices.SortFunc(terms, func(a, b constraints.SelectionSpec) int {
		return cmp.Or(
			tofudist.CompareVersions(a.Boundary.String(), b.Boundary.String()),
			strings.Compare(a.Boundary.Metadata, b.Boundary.Metadata),
			cmp.Compare(rankOf(a), rankOf(b)),
		)
	})
	var written []string
	for _, term := range slices.Compact(terms) {
		version := term.Boundary.String()
		if term.Operator == constraints.OpGreaterThanOrEqualMinorOnly {
			short := fmt.Sprintf("%s.%s", term.Boundary.Major, term.Boundary.Minor)
			version = short + strings.TrimPrefix(version, short+".0")
		}
		written = append(written, operators[rankOf(term)].prefix+version)
	}
	return strings.Join(written, ", ")
}
