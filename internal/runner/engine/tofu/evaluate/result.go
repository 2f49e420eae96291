package evaluate

import (
	"cmp"
	"fmt"
	"path"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// result is a value, which may be unknown in whole or in part.
type result struct {
	value cty.Value
	// cause is empty if the value is wholly known. Otherwise it ends the sentence "this depends on".
	cause string
}

const atDeployTime = "a value that is known only at deploy time"

var null = cty.NullVal(cty.DynamicPseudoType)

// resultOf keeps the cause only if the value needs one.
func resultOf(value cty.Value, cause string) result {
	if value.IsWhollyKnown() {
		return result{value: value}
	}
	return result{value: value, cause: cmp.Or(cause, atDeployTime)}
}

func unknown(cause string) result { return result{value: cty.DynamicVal, cause: cause} }

func undeclared(name string) result { return unknown(name + ", which is not declared") }

func failedAt(where hcl.Range) result {
	const format = "an expression that cannot be evaluated, at %s:%d"
	return unknown(fmt.Sprintf(format, path.Base(where.Filename), where.Start.Line))
}

// failure says only where an expression failed, since the details may quote a value.
func failure(expr hcl.Expression, problems hcl.Diagnostics) result {
	for _, problem := range problems {
		if problem.Severity == hcl.DiagError && problem.Subject != nil {
			return failedAt(*problem.Subject)
		}
	}
	return failedAt(expr.Range())
}

// constant evaluates an expression that may refer to nothing.
func constant(expr hcl.Expression) result {
	value, problems := expr.Value(nil)
	if problems.HasErrors() {
		return failure(expr, problems)
	}
	return resultOf(value, "")
}

// text is a string argument. Its value is empty if it is null, or if there is a cause for it to be unknown.
type text struct{ value, cause string }

const wrongType = "a value of the wrong type"

func (r result) text() text {
	if r.cause != "" {
		return text{cause: r.cause}
	}
	value, ok := asString(r.value)
	if !ok {
		return text{cause: wrongType}
	}
	return text{value: value}
}

// asString converts a known string, number or boolean. Null gives the empty string.
func asString(value cty.Value) (string, bool) {
	converted, err := convert.Convert(value, cty.String)
	if err != nil || !converted.IsKnown() {
		return "", false
	}
	if converted.IsNull() {
		return "", true
	}
	return converted.AsString(), true
}

func isMapping(t cty.Type) bool { return t.IsObjectType() || t.IsMapType() }

func isSequence(t cty.Type) bool { return t.IsTupleType() || t.IsListType() || t.IsSetType() }

// hasElements is true of a collection whose elements can be listed, although they may be unknown.
func hasElements(value cty.Value) bool {
	if !value.IsKnown() || value.IsNull() || !value.CanIterateElements() {
		return false
	}
	return !value.Type().IsSetType() || value.IsWhollyKnown()
}
