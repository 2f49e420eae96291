package evaluate

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// HCL's own try and can take every error for the module's. These pass over only an error that tofu would meet too.
var (
	tryFunction = function.New(&function.Spec{
		VarParam: &function.Parameter{Type: customdecode.ExpressionClosureType},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			for _, choice := range args {
				if value, ok := attempt(choice); ok {
					return value, nil
				}
			}
			return cty.NilVal, errNoElement
		},
	})
	canFunction = function.New(&function.Spec{
		Params: []function.Parameter{{Type: customdecode.ExpressionClosureType}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			value, ok := attempt(args[0])
			if ok && !value.IsWhollyKnown() {
				return cty.UnknownVal(cty.Bool), nil
			}
			return cty.BoolVal(ok), nil
		},
	})
)

// attempt returns false if an expression is sure to fail, and an unknown value if it may yet.
func attempt(argument cty.Value) (cty.Value, bool) {
	closure := customdecode.ExpressionClosureFromVal(argument)
	value, problems := closure.Value()
	if problems.HasErrors() {
		return cty.DynamicVal, !isSureToFail(closure.Expression, closure.EvalContext, problems)
	}
	// A plain reference to something whose type is known has nothing left to fail at.
	_, isReference := closure.Expression.(*hclsyntax.ScopeTraversalExpr)
	hasShape := value.IsKnown() || !value.Range().CouldBeNull()
	if value.IsWhollyKnown() || isReference && hasShape {
		return value, true
	}
	return cty.DynamicVal, true
}

// isSureToFail is false if the problems may come from what is unknown here, or from what is not implemented.
func isSureToFail(expr hcl.Expression, context *hcl.EvalContext, problems hcl.Diagnostics) bool {
	for _, problem := range problems {
		if _, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](problem); ok {
			return false
		}
		call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](problem)
		if ok && errors.As(call.FunctionCallError(), new(function.PanicError)) {
			return false
		}
	}
	for _, traversal := range expr.Variables() {
		value, failed := traversal.TraverseAbs(context)
		if !failed.HasErrors() && !value.IsWhollyKnown() {
			return false
		}
	}
	return true
}
