package tfmodule

import (
	"fmt"
	"maps"

	"github.com/hashicorp/hcl/v2"
)

// block is one declaration, with those of its arguments that are read here.
type block struct {
	kind      string
	labels    []string
	where     hcl.Range
	arguments hcl.Attributes
	// bodies holds the block's other content, and then that of each override.
	bodies []hcl.Body
	// whole holds the same with nothing taken out.
	whole []hcl.Body
}

func argumentsOf(kind string) []string {
	switch kind {
	case "variable":
		return []string{"type", "default", "sensitive"}
	case "output":
		return []string{"sensitive"}
	case "module":
		return []string{"source"}
	case "provider":
		return []string{"alias", "version"}
	}
	return []string{"provider"}
}

func newBlock(written *hcl.Block) (*block, error) {
	var wanted hcl.BodySchema
	for _, name := range argumentsOf(written.Type) {
		wanted.Attributes = append(wanted.Attributes, hcl.AttributeSchema{Name: name})
	}
	content, rest, found := written.Body.PartialContent(&wanted)
	if err := firstError(written.DefRange.Filename, found); err != nil {
		return nil, err
	}
	return &block{
		kind:      written.Type,
		labels:    written.Labels,
		where:     written.DefRange,
		arguments: content.Attributes,
		bodies:    []hcl.Body{rest},
		whole:     []hcl.Body{written.Body},
	}, nil
}

func (b *block) name() string { return b.labels[len(b.labels)-1] }

// address tells the block from all others in its folder.
func (b *block) address() (string, error) {
	address := b.kind
	for _, label := range b.labels {
		address += fmt.Sprintf(" %q", label)
	}
	alias, err := b.text("alias")
	if err != nil {
		return "", err
	}
	if alias != "" {
		address += fmt.Sprintf(" with the alias %q", alias)
	}
	return address, nil
}

func (b *block) override(with *block) {
	maps.Copy(b.arguments, with.arguments)
	b.bodies = append(b.bodies, with.bodies...)
	b.whole = append(b.whole, with.whole...)
}

// text returns an argument that must be a literal, or nothing if it is absent.
func (b *block) text(name string) (string, error) {
	argument, ok := b.arguments[name]
	if !ok {
		return "", nil
	}
	return textOf(argument.Expr, name)
}

// isSensitive errs towards hiding: whatever is not plainly false counts.
func (b *block) isSensitive() bool {
	argument, ok := b.arguments["sensitive"]
	if !ok {
		return false
	}
	text, _ := literalText(argument.Expr)
	return text != "false"
}
