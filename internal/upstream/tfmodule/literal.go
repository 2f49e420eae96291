package tfmodule

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// literal returns the value of an expression that is written out in full.
// It computes nothing, because a few lines of loops or arithmetic can take any time and memory.
func literal(expr hcl.Expression) (cty.Value, bool) {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return e.Val, true
	case *hclsyntax.ParenthesesExpr:
		return literal(e.Expression)
	case *hclsyntax.ObjectConsKeyExpr:
		word := hcl.ExprAsKeyword(e)
		if word != "" {
			return cty.StringVal(word), true
		}
		return literal(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		if slices.ContainsFunc(e.Parts, isComputed) {
			return cty.NilVal, false
		}
	case hclsyntax.Expression:
		return cty.NilVal, false
	}
	// With no context, JSON's strings are not read as templates.
	value, found := expr.Value(nil)
	if found.HasErrors() {
		return cty.NilVal, false
	}
	_, isNative := expr.(hclsyntax.Expression)
	if !isNative && isString(value) && isTemplate(value.AsString()) {
		return cty.NilVal, false
	}
	return value, true
}

func isComputed(part hclsyntax.Expression) bool {
	text, ok := part.(*hclsyntax.LiteralValueExpr)
	return !ok || !isString(text.Val)
}

func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "%{")
}

func isString(value cty.Value) bool { return value.Type() == cty.String && !value.IsNull() }

func isNull(expr hcl.Expression) bool {
	value, isLiteral := literal(expr)
	return isLiteral && value.IsNull()
}

// literalText returns a literal string, boolean or number of ordinary size as text.
func literalText(expr hcl.Expression) (string, bool) {
	value, ok := literal(expr)
	if !ok || value.IsNull() {
		return "", false
	}
	switch value.Type() {
	case cty.String:
		return value.AsString(), true
	case cty.Bool:
		return strconv.FormatBool(value.True()), true
	case cty.Number:
		number, _ := value.AsBigFloat().Float64()
		return strconv.FormatFloat(number, 'f', -1, 64), true
	}
	return "", false
}

// textOf is [literalText] for where nothing else will do.
func textOf(expr hcl.Expression, what string) (string, error) {
	text, ok := literalText(expr)
	if !ok {
		return "", invalidAt(expr.Range(), "%s must be written out, since planton reads it before anything runs", what)
	}
	return text, nil
}

// firstWord returns the name that a reference starts with, be it bare or, as in JSON and old modules, quoted.
func firstWord(expr hcl.Expression) string {
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return e.Traversal.RootName()
	case *hclsyntax.IndexExpr:
		return firstWord(e.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		return firstWord(e.Source)
	}
	text, _ := literalText(expr)
	text, _, _ = strings.Cut(text, "[")
	text, _, _ = strings.Cut(text, ".")
	return text
}
