package evaluate

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// collectionFunctions are those that cty lacks, or has with another meaning than tofu's.
func collectionFunctions() map[string]function.Function {
	return map[string]function.Function{
		"alltrue":  newFunction(cty.Bool, allTrue, cty.List(cty.Bool)),
		"anytrue":  newFunction(cty.Bool, anyTrue, cty.List(cty.Bool)),
		"coalesce": variadic(coalesce),
		"index":    newFunction(cty.Number, index, cty.DynamicPseudoType, cty.DynamicPseudoType),
		"length":   newFunction(cty.Number, length, cty.DynamicPseudoType),
		"lookup":   variadic(lookup),
		"one":      newFunction(cty.DynamicPseudoType, one, cty.DynamicPseudoType),
		"sum":      newFunction(cty.Number, sum, cty.List(cty.Number)),
	}
}

func allTrue(args []cty.Value) (cty.Value, error) {
	all := cty.True
	for _, each := range args[0].AsValueSlice() {
		if each.IsNull() {
			return cty.False, nil
		}
		all = all.And(each)
	}
	return all, nil
}

func anyTrue(args []cty.Value) (cty.Value, error) {
	some := cty.False
	for _, each := range args[0].AsValueSlice() {
		if !each.IsNull() {
			some = some.Or(each)
		}
	}
	return some, nil
}

// coalesce passes over empty strings as well as nulls.
func coalesce(args []cty.Value) (cty.Value, error) {
	var types []cty.Type
	for _, each := range args {
		types = append(types, each.Type())
	}
	common, _ := convert.UnifyUnsafe(types)
	if common == cty.NilType {
		return cty.NilVal, errWrongType
	}
	for _, each := range args {
		value, err := convert.Convert(each, common)
		switch {
		case err != nil:
			return cty.NilVal, err
		case !value.IsKnown():
			return cty.UnknownVal(common), nil
		case !value.IsNull() && !value.RawEquals(cty.StringVal("")):
			return value, nil
		}
	}
	return cty.NilVal, errNoElement
}

func index(args []cty.Value) (cty.Value, error) {
	if !args[0].Type().IsListType() && !args[0].Type().IsTupleType() {
		return cty.NilVal, errWrongType
	}
	for i, each := range args[0].Elements() {
		isEqual := each.Equals(args[1])
		if !isEqual.IsKnown() {
			return cty.NilVal, errUndecided
		}
		if isEqual.True() {
			return i, nil
		}
	}
	return cty.NilVal, errNoElement
}

func length(args []cty.Value) (cty.Value, error) {
	switch {
	case args[0].Type() == cty.String:
		return stdlib.Strlen(args[0])
	case args[0].Type().IsObjectType():
		return cty.NumberIntVal(int64(args[0].LengthInt())), nil
	}
	return stdlib.Length(args[0])
}

// lookup has a default that may be null, or left out.
func lookup(args []cty.Value) (cty.Value, error) {
	if len(args) < 2 || len(args) > 3 || args[0].IsNull() || args[1].IsNull() {
		return cty.NilVal, errWrongType
	}
	collection := args[0]
	if !collection.IsKnown() || !args[1].IsKnown() {
		return cty.DynamicVal, nil
	}
	key, ok := asString(args[1])
	if !ok || !isMapping(collection.Type()) {
		return cty.NilVal, errWrongType
	}
	fallback := cty.NilVal
	if len(args) == 3 {
		fallback = args[2]
	}
	if len(args) == 3 && collection.Type().IsMapType() {
		var err error
		fallback, err = convert.Convert(fallback, collection.Type().ElementType())
		if err != nil {
			return cty.NilVal, err
		}
	}
	if value, ok := collection.AsValueMap()[key]; ok {
		return value, nil
	}
	if len(args) == 2 {
		return cty.NilVal, errNoElement
	}
	return fallback, nil
}

func one(args []cty.Value) (cty.Value, error) {
	switch {
	case !isSequence(args[0].Type()):
		return cty.NilVal, errWrongType
	case !hasElements(args[0]):
		return cty.NilVal, errUndecided
	case args[0].LengthInt() > 1:
		return cty.NilVal, errWrongType
	case args[0].LengthInt() == 1:
		return args[0].AsValueSlice()[0], nil
	case args[0].Type().IsTupleType():
		return null, nil
	}
	return cty.NullVal(args[0].Type().ElementType()), nil
}

func sum(args []cty.Value) (cty.Value, error) {
	if args[0].LengthInt() == 0 {
		return cty.NilVal, errNoElement
	}
	total := cty.Zero
	for _, each := range args[0].AsValueSlice() {
		if each.IsNull() {
			return cty.NilVal, errWrongType
		}
		total = total.Add(each)
	}
	return total, nil
}
