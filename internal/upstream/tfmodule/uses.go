package tfmodule

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Uses is what the root's expressions show of how it reads its variables. A key is a variable and the attributes
// below it, without any index: spec.rules.port. It is evidence and not proof: what is listed is so, but a read
// in a JSON file, a child module or an unusual expression is missed.
type Uses map[string]Use

// Use is how a module reads one attribute.
type Use struct {
	// Read is true if the module names the attribute.
	Read bool
	// Entered is true if every plan reads an attribute of it, and so fails if it is null.
	Entered bool
	// AgainstNull is true if it is compared with null, or if a try puts null in its place.
	AgainstNull bool
	// AgainstEmpty is true if it is compared with "", or if its length is taken.
	AgainstEmpty bool
	// Fallback is true if a try takes it as it is, after failing to read an attribute of it.
	Fallback bool
}

// Uses looks through the root's expressions. Like [Variable.Type], it is for a module that is about to be run.
func (m *Module) Uses() Uses {
	var blocks hclsyntax.Blocks
	for _, body := range m.bodies {
		native, isNative := body.(*hclsyntax.Body)
		if isNative {
			blocks = append(blocks, native.Blocks...)
		}
	}
	uses := Uses{}
	top := scope{locals: newLocals(blocks)}
	for _, b := range blocks {
		if b.Type != "variable" {
			uses.addBlock(b, context{in: top, always: b.Type == "locals" || b.Type == "resource"})
		}
	}
	return uses
}

// context is what holds at one place in a module.
type context struct {
	in scope
	// always is true if every plan evaluates it.
	always bool
}

func (u Uses) addBlock(b *hclsyntax.Block, at context) {
	each, isRepeated := b.Body.Attributes["for_each"]
	if isRepeated {
		iterator := "each"
		if b.Type == "dynamic" && len(b.Labels) == 1 {
			iterator = b.Labels[0]
		}
		at.in = at.in.with(iterator+".value", at.in.pathOf(each.Expr))
	}
	if isRepeated || b.Body.Attributes["count"] != nil || hasSwitch(b.Body) {
		at.always = false
	}
	for _, argument := range b.Body.Attributes {
		_ = hclsyntax.Walk(argument.Expr, &useWalker{uses: u, now: at}) // the walker reports nothing
	}
	for _, nested := range b.Body.Blocks {
		u.addBlock(nested, at)
	}
}

// hasSwitch finds lifecycle's enabled, which is a count of one or none.
func hasSwitch(body *hclsyntax.Body) bool {
	return slices.ContainsFunc(body.Blocks, func(b *hclsyntax.Block) bool {
		return b.Type == "lifecycle" && b.Body.Attributes["enabled"] != nil
	})
}

func (u Uses) note(path string, change func(*Use)) {
	if path == "" {
		return
	}
	use := u[path]
	change(&use)
	u[path] = use
}

func parentOf(path string) string { return path[:max(strings.LastIndex(path, "."), 0)] }

// useWalker visits the nodes of one expression.
type useWalker struct {
	uses  Uses
	now   context
	outer []context
}

func (w *useWalker) Enter(node hclsyntax.Node) hcl.Diagnostics {
	w.outer = append(w.outer, w.now)
	switch e := node.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		w.read(e)
		w.enter(e)
	case *hclsyntax.RelativeTraversalExpr:
		w.read(e)
	case *hclsyntax.SplatExpr:
		w.read(e)
	case *hclsyntax.ForExpr:
		w.now = context{in: w.now.in.with(e.ValVar, w.now.in.pathOf(e.CollExpr))}
	case *hclsyntax.ConditionalExpr:
		w.now.always = false
	case *hclsyntax.BinaryOpExpr:
		w.now.always = false
		if e.Op == hclsyntax.OpEqual || e.Op == hclsyntax.OpNotEqual {
			w.compared(e.LHS, e.RHS)
			w.compared(e.RHS, e.LHS)
		}
	case *hclsyntax.FunctionCallExpr:
		w.call(e)
	}
	return nil
}

func (w *useWalker) Exit(hclsyntax.Node) hcl.Diagnostics {
	last := len(w.outer) - 1
	w.now, w.outer = w.outer[last], w.outer[:last]
	return nil
}

func (w *useWalker) read(expr hclsyntax.Expression) {
	for path := w.now.in.pathOf(expr); path != ""; path = parentOf(path) {
		w.uses.note(path, func(u *Use) { u.Read = true })
	}
}

// enter counts only what starts at var, since a local may have put something else in a null's place.
func (w *useWalker) enter(expr *hclsyntax.ScopeTraversalExpr) {
	hasIndex := len(namesIn(expr.Traversal)) < len(expr.Traversal)
	if !w.now.always || hasIndex || expr.Traversal.RootName() != "var" {
		return
	}
	for path := parentOf(w.now.in.pathOf(expr)); path != ""; path = parentOf(path) {
		w.uses.note(path, func(u *Use) { u.Entered = true })
	}
}

func (w *useWalker) compared(expr, with hclsyntax.Expression) {
	value, isLiteral := literal(with)
	if !isLiteral {
		return
	}
	w.uses.note(w.now.in.pathOf(expr), func(u *Use) {
		u.AgainstNull = u.AgainstNull || value.IsNull()
		u.AgainstEmpty = u.AgainstEmpty || value.RawEquals(cty.StringVal(""))
	})
}

func (w *useWalker) call(call *hclsyntax.FunctionCallExpr) {
	w.read(call)
	w.now.always = w.now.always && call.Name != "try" && call.Name != "can"
	var earlier []string
	for i, argument := range call.Args {
		path := w.now.in.pathOf(argument)
		switch {
		case call.Name == "try" && i > 0 && isNull(argument):
			w.uses.note(w.now.in.pathOf(call), func(u *Use) { u.AgainstNull = true })
		case call.Name == "length":
			w.uses.note(path, func(u *Use) { u.AgainstEmpty = true })
		case call.Name == "try" && slices.Contains(earlier, path):
			w.uses.note(path, func(u *Use) { u.Fallback = true })
		}
		earlier = append(earlier, parentOf(path))
	}
}
