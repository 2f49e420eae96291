package evaluate

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// body is the content of a block. It is read name by name, since only a provider has its schema.
type body struct {
	scope scope
	// parts holds the content, and then that of each override.
	parts []hcl.Body
	// doubt is a cause, if this is a sample of a dynamic block whose for_each is unknown.
	doubt string
}

// expression returns nil for an argument that is not written.
func (b body) expression(name string) hcl.Expression {
	for _, part := range slices.Backward(b.parts) {
		content, _, _ := part.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
		if argument, ok := content.Attributes[name]; ok {
			return argument.Expr
		}
	}
	return nil
}

// argument is null if it is not written.
func (b body) argument(name string) result {
	expr := b.expression(name)
	if expr == nil {
		return result{value: null}
	}
	return b.scope.evaluate(expr)
}

func (b body) text(name string) text { return b.argument(name).text() }

// blocks returns the nested blocks of a type, with those that dynamic blocks make. An override replaces them all.
func (b body) blocks(name string) []body {
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
		{Type: name},
		{Type: "dynamic", LabelNames: []string{"type"}},
	}}
	for _, part := range slices.Backward(b.parts) {
		content, _, _ := part.PartialContent(schema)
		var blocks []body
		isWritten := false
		for _, block := range content.Blocks {
			nested := body{scope: b.scope, parts: []hcl.Body{block.Body}, doubt: b.doubt}
			switch {
			case block.Type != "dynamic":
				blocks, isWritten = append(blocks, nested), true
			case block.Labels[0] == name:
				blocks, isWritten = append(blocks, nested.expand(name)...), true
			}
		}
		if isWritten {
			return blocks
		}
	}
	return nil
}

// expand returns what a dynamic block makes.
func (b body) expand(name string) []body {
	iterator := name
	if expr := b.expression("iterator"); expr != nil {
		iterator = cmp.Or(hcl.ExprAsKeyword(expr), name)
	}
	elements, doubt := b.scope.module.shared.elementsOf(b.argument("for_each"))
	var made []body
	for _, content := range b.blocks("content") {
		for _, each := range elements {
			made = append(made, body{
				scope: b.scope.with(iterator, each.iterator()),
				parts: content.parts,
				doubt: cmp.Or(b.doubt, doubt),
			})
		}
	}
	return made
}

// lifecycle returns that block, whose overrides apply argument by argument.
func (b body) lifecycle() body {
	merged := body{scope: b.scope}
	for _, part := range b.parts {
		content, _, _ := part.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "lifecycle"}}})
		for _, block := range content.Blocks {
			merged.parts = append(merged.parts, block.Body)
		}
	}
	return merged
}

// ignoresChanges is true if the state may keep other values than those that are written.
func (b body) ignoresChanges() bool { return b.lifecycle().expression("ignore_changes") != nil }

func (b body) hasProvisioner(name string) bool {
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "provisioner", LabelNames: []string{"type"}}}}
	for _, part := range slices.Backward(b.parts) {
		content, _, _ := part.PartialContent(schema)
		if len(content.Blocks) > 0 {
			return slices.ContainsFunc(content.Blocks, func(block *hcl.Block) bool { return block.Labels[0] == name })
		}
	}
	return false
}

// element is one turn of a for_each.
type element struct {
	key, value cty.Value
	cause      string
}

func (e element) iterator() result {
	return resultOf(cty.ObjectVal(map[string]cty.Value{"key": e.key, "value": e.value}), e.cause)
}
