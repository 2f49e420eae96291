package evaluate

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// drafter saves what is known of a document, such as yamlencode of an object with a password that is yet to be made.
// It follows the syntax that only puts a document together, so no condition ever sees the marker in place of a value.
type drafter struct {
	// cause is that of the first argument that was not wholly known.
	cause string
	// isLossy is true once something was left out. A string that became the marker does not count.
	isLossy bool
	depth   int
}

// maxDraftDepth ends a draft of locals that refer to each other.
const maxDraftDepth = 100

var marker = cty.StringVal(survey.Unknown)

// argument returns a wholly known value. It is null if the argument is not written, or if all of it is lost.
func (d *drafter) argument(b body, name string) cty.Value {
	expr := b.expression(name)
	if expr == nil {
		return null
	}
	evaluated := b.scope.evaluate(expr)
	if evaluated.cause == "" {
		return evaluated.value
	}
	if !d.isLossy {
		d.cause = evaluated.cause
	}
	return d.fill(d.draft(b.scope, expr))
}

func (d *drafter) lose(cause string) {
	if !d.isLossy && cause != "" {
		d.cause = cause
	}
	d.isLossy = true
}

// fill puts the marker for each unknown string, and leaves out all else that is unknown.
func (d *drafter) fill(value cty.Value) cty.Value {
	switch {
	case value.IsWhollyKnown():
		return value
	case value.Type() == cty.String:
		return marker
	case !value.IsKnown():
		d.isLossy = true
		return null
	}
	var inOrder []cty.Value
	byKey := map[string]cty.Value{}
	for key, element := range value.Elements() {
		filled := d.fill(element)
		switch {
		case filled.IsNull() && !element.IsKnown():
		case isMapping(value.Type()):
			byKey[key.AsString()] = filled
		default:
			inOrder = append(inOrder, filled)
		}
	}
	if isMapping(value.Type()) {
		return cty.ObjectVal(byKey)
	}
	return cty.TupleVal(inOrder)
}

// draft returns the value of an expression, with as little of it unknown as can be.
func (d *drafter) draft(s scope, expr hcl.Expression) cty.Value {
	value := s.evaluate(expr).value
	if value.IsWhollyKnown() || d.depth == maxDraftDepth {
		return value
	}
	d.depth++
	defer func() { d.depth-- }()
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return d.draft(s, expr.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return d.draft(s, expr.Wrapped)
	case *hclsyntax.TupleConsExpr:
		return cty.TupleVal(d.draftEach(s, expr.Exprs))
	case *hclsyntax.ObjectConsExpr:
		return d.object(s, expr)
	case *hclsyntax.TemplateExpr:
		return d.template(s, expr)
	case *hclsyntax.FunctionCallExpr:
		return d.call(s, expr, value)
	case *hclsyntax.ConditionalExpr:
		switch s.evaluate(expr.Condition).text().value {
		case "true":
			return d.draft(s, expr.TrueResult)
		case "false":
			return d.draft(s, expr.FalseResult)
		}
	case *hclsyntax.ScopeTraversalExpr:
		steps := stepsOf(expr.Traversal)
		if len(steps) == 2 && steps[0] == "local" && s.module.syntax.Locals[steps[1]] != nil {
			return d.draft(scope{module: s.module}, s.module.syntax.Locals[steps[1]].Expr)
		}
	}
	return value
}

func (d *drafter) draftEach(s scope, exprs []hclsyntax.Expression) []cty.Value {
	var values []cty.Value
	for _, expr := range exprs {
		values = append(values, d.draft(s, expr))
	}
	return values
}

func (d *drafter) object(s scope, expr *hclsyntax.ObjectConsExpr) cty.Value {
	attributes := map[string]cty.Value{}
	for _, item := range expr.Items {
		key := s.evaluate(item.KeyExpr).text()
		if key.cause != "" {
			d.isLossy = true
			continue
		}
		attributes[key.value] = d.draft(s, item.ValueExpr)
	}
	return cty.ObjectVal(attributes)
}

func (d *drafter) template(s scope, expr *hclsyntax.TemplateExpr) cty.Value {
	var joined strings.Builder
	for _, part := range expr.Parts {
		value := d.draft(s, part)
		text, isKnown := asString(value)
		if !isKnown {
			text = survey.Unknown
			d.isLossy = d.isLossy || value.Type() != cty.String || isDirective(part)
		}
		joined.WriteString(text)
	}
	return cty.StringVal(joined.String())
}

// isDirective is true of a part of a template that may stand for whole lines.
func isDirective(part hcl.Expression) bool {
	switch part.(type) {
	case *hclsyntax.ConditionalExpr, *hclsyntax.TemplateJoinExpr, *hclsyntax.FunctionCallExpr:
		return true
	}
	return false
}

// call drafts the functions that make no choice by the content of a string. Others keep the value that they have.
func (d *drafter) call(s scope, call *hclsyntax.FunctionCallExpr, value cty.Value) cty.Value {
	if call.ExpandFinal {
		return value
	}
	switch call.Name {
	case "yamlencode", "jsonencode", "merge", "concat", "compact", "indent", "sensitive", "nonsensitive":
		return d.apply(s, call)
	case "templatefile":
		return d.templateFile(s, call)
	case "try":
		// If the first choice has a shape, it is taken to succeed.
		if len(call.Args) > 0 && s.evaluate(call.Args[0]).value.IsKnown() {
			return d.draft(s, call.Args[0])
		}
	}
	return value
}

func (d *drafter) apply(s scope, call *hclsyntax.FunctionCallExpr) cty.Value {
	var arguments []hclsyntax.Expression
	for _, argument := range d.draftEach(s, call.Args) {
		filled := d.fill(argument)
		if argument.IsKnown() || !filled.IsNull() {
			arguments = append(arguments, &hclsyntax.LiteralValueExpr{Val: filled})
		}
	}
	return s.evaluate(&hclsyntax.FunctionCallExpr{Name: call.Name, Args: arguments}).value
}

func (d *drafter) templateFile(s scope, call *hclsyntax.FunctionCallExpr) cty.Value {
	if len(call.Args) != 2 {
		return cty.DynamicVal
	}
	name, variables := s.evaluate(call.Args[0]).text(), s.evaluate(call.Args[1])
	if name.cause != "" || !hasElements(variables.value) || !isMapping(variables.value.Type()) {
		return cty.DynamicVal
	}
	template, err := s.module.shared.files.template(name.value)
	if err != nil {
		return cty.DynamicVal
	}
	inside := scope{module: s.module}
	for key, value := range variables.value.AsValueMap() {
		inside = inside.with(key, resultOf(value, variables.cause))
	}
	return d.draft(inside, template)
}
