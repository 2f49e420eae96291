package tfmodule

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// scope follows names back to the part of a variable that they stand for. A collection and its elements have
// the same path, and an empty path means that it is not known.
type scope struct {
	locals *locals
	// loops holds the paths of loop variables, such as rule and each.value.
	loops map[string]string
}

type locals struct {
	written map[string]hclsyntax.Expression
	paths   map[string]string
}

func newLocals(blocks hclsyntax.Blocks) *locals {
	l := &locals{written: map[string]hclsyntax.Expression{}, paths: map[string]string{}}
	for _, b := range blocks {
		if b.Type != "locals" {
			continue
		}
		for name, argument := range b.Body.Attributes {
			l.written[name] = argument.Expr
		}
	}
	return l
}

func (l *locals) pathOf(name string) string {
	_, isKnown := l.paths[name]
	if !isKnown {
		l.paths[name] = "" // ends a cycle
		l.paths[name] = scope{locals: l}.pathOf(l.written[name])
	}
	return l.paths[name]
}

func (s scope) with(name, path string) scope {
	loops := map[string]string{}
	maps.Copy(loops, s.loops)
	loops[name] = path
	return scope{locals: s.locals, loops: loops}
}

func (s scope) pathOf(expr hclsyntax.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return s.pathOfNames(namesIn(e.Traversal))
	case *hclsyntax.RelativeTraversalExpr:
		return below(s.pathOf(e.Source), namesIn(e.Traversal)...)
	case *hclsyntax.IndexExpr:
		return s.pathOf(e.Collection)
	case *hclsyntax.SplatExpr:
		each, isPlain := e.Each.(*hclsyntax.RelativeTraversalExpr)
		if isPlain {
			return below(s.pathOf(e.Source), namesIn(each.Traversal)...)
		}
	case *hclsyntax.ParenthesesExpr:
		return s.pathOf(e.Expression)
	case *hclsyntax.ConditionalExpr:
		return s.firstPath(e.TrueResult, e.FalseResult)
	case *hclsyntax.TupleConsExpr:
		return s.firstPath(e.Exprs...)
	case *hclsyntax.ForExpr:
		return s.with(e.ValVar, s.pathOf(e.CollExpr)).pathOf(e.ValExpr)
	case *hclsyntax.FunctionCallExpr:
		return s.pathOfCall(e)
	}
	return ""
}

func (s scope) pathOfNames(names []string) string {
	path, isLoop := s.loops[names[0]]
	switch {
	case isLoop:
		return below(path, names[1:]...)
	case len(names) < 2:
		return ""
	case names[0] == "var":
		return below(names[1], names[2:]...)
	case names[0] == "local":
		return below(s.locals.pathOf(names[1]), names[2:]...)
	}
	return below(s.loops[names[0]+"."+names[1]], names[2:]...)
}

// passingOn are the functions whose result is one of their arguments, or holds its elements.
var passingOn = []string{"try", "coalesce", "coalescelist", "concat", "tolist", "toset", "values"}

func (s scope) pathOfCall(call *hclsyntax.FunctionCallExpr) string {
	if slices.Contains(passingOn, call.Name) {
		return s.firstPath(call.Args...)
	}
	if call.Name != "lookup" || len(call.Args) < 2 {
		return ""
	}
	key, isLiteral := literalText(call.Args[1])
	if !isLiteral {
		return ""
	}
	return below(s.pathOf(call.Args[0]), key)
}

func (s scope) firstPath(choices ...hclsyntax.Expression) string {
	for _, choice := range choices {
		path := s.pathOf(choice)
		if path != "" {
			return path
		}
	}
	return ""
}

func below(path string, names ...string) string {
	if path == "" || len(names) == 0 {
		return path
	}
	return path + "." + strings.Join(names, ".")
}

func namesIn(traversal hcl.Traversal) []string {
	var names []string
	for _, step := range traversal {
		switch s := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, s.Name)
		case hcl.TraverseAttr:
			names = append(names, s.Name)
		}
	}
	return names
}
