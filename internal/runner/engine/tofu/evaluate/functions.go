package evaluate

import (
	"errors"
	"maps"

	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// No function's error is ever shown. It only decides what try and can do.
var (
	errWrongType = errors.New("an argument has the wrong type")
	errNoElement = errors.New("there is no such element")
	errNotText   = errors.New("the bytes are not UTF-8")
)

// functions returns those of tofu's functions whose result depends on nothing but their arguments and the module.
func functions(own files) map[string]function.Function {
	all := libraryFunctions()
	maps.Copy(all, stringFunctions())
	maps.Copy(all, collectionFunctions())
	all["try"] = tryFunction
	all["can"] = canFunction
	all["sensitive"] = identity
	all["nonsensitive"] = identity
	all["file"] = stringFunction(own.readText)
	all["fileexists"] = newFunction(cty.Bool, own.exists, cty.String)
	all["fileset"] = newFunction(cty.Set(cty.String), own.matching, cty.String, cty.String)
	// A template that calls templatefile is unknown, so none can go on for ever.
	all["templatefile"] = own.templateFile(maps.Clone(all))
	return all
}

// libraryFunctions are those that tofu takes from cty as they are.
func libraryFunctions() map[string]function.Function {
	return map[string]function.Function{
		"abs":             stdlib.AbsoluteFunc,
		"ceil":            stdlib.CeilFunc,
		"chomp":           stdlib.ChompFunc,
		"chunklist":       stdlib.ChunklistFunc,
		"coalescelist":    stdlib.CoalesceListFunc,
		"compact":         stdlib.CompactFunc,
		"concat":          stdlib.ConcatFunc,
		"contains":        stdlib.ContainsFunc,
		"csvdecode":       stdlib.CSVDecodeFunc,
		"distinct":        stdlib.DistinctFunc,
		"element":         stdlib.ElementFunc,
		"flatten":         stdlib.FlattenFunc,
		"floor":           stdlib.FloorFunc,
		"format":          stdlib.FormatFunc,
		"formatdate":      stdlib.FormatDateFunc,
		"formatlist":      stdlib.FormatListFunc,
		"indent":          stdlib.IndentFunc,
		"join":            stdlib.JoinFunc,
		"jsondecode":      stdlib.JSONDecodeFunc,
		"jsonencode":      stdlib.JSONEncodeFunc,
		"keys":            stdlib.KeysFunc,
		"log":             stdlib.LogFunc,
		"lower":           stdlib.LowerFunc,
		"max":             stdlib.MaxFunc,
		"merge":           stdlib.MergeFunc,
		"min":             stdlib.MinFunc,
		"parseint":        stdlib.ParseIntFunc,
		"pow":             stdlib.PowFunc,
		"range":           stdlib.RangeFunc,
		"regex":           stdlib.RegexFunc,
		"regexall":        stdlib.RegexAllFunc,
		"reverse":         stdlib.ReverseListFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setproduct":      stdlib.SetProductFunc,
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"signum":          stdlib.SignumFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"split":           stdlib.SplitFunc,
		"strrev":          stdlib.ReverseFunc,
		"substr":          stdlib.SubstrFunc,
		"timeadd":         stdlib.TimeAddFunc,
		"title":           stdlib.TitleFunc,
		"trim":            stdlib.TrimFunc,
		"trimprefix":      stdlib.TrimPrefixFunc,
		"trimspace":       stdlib.TrimSpaceFunc,
		"trimsuffix":      stdlib.TrimSuffixFunc,
		"upper":           stdlib.UpperFunc,
		"values":          stdlib.ValuesFunc,
		"zipmap":          stdlib.ZipmapFunc,

		"tobool":     stdlib.MakeToFunc(cty.Bool),
		"tolist":     stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":      stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"tonumber":   stdlib.MakeToFunc(cty.Number),
		"toset":      stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
		"tostring":   stdlib.MakeToFunc(cty.String),
		"yamldecode": ctyyaml.YAMLDecodeFunc,
		"yamlencode": ctyyaml.YAMLEncodeFunc,
	}
}

// newFunction makes a function whose arguments are neither null nor unknown, although their elements may be.
func newFunction(returns cty.Type, run func([]cty.Value) (cty.Value, error), takes ...cty.Type) function.Function {
	var parameters []function.Parameter
	for _, each := range takes {
		parameters = append(parameters, function.Parameter{Type: each})
	}
	return function.New(&function.Spec{
		Params: parameters,
		Type:   function.StaticReturnType(returns),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			value, err := run(args)
			if errors.Is(err, errUndecided) {
				return cty.UnknownVal(returns), nil
			}
			return value, err
		},
	})
}

// anything is a parameter that lets every value through.
var anything = function.Parameter{
	Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true,
}

// variadic makes a function that checks its own arguments.
func variadic(run func([]cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		VarParam: &anything,
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return run(args) },
	})
}

// unsupported takes the place of each function that is not listed.
var unsupported = variadic(func([]cty.Value) (cty.Value, error) { return cty.DynamicVal, nil })

var identity = variadic(func(args []cty.Value) (cty.Value, error) {
	if len(args) != 1 {
		return cty.NilVal, errWrongType
	}
	return args[0], nil
})
