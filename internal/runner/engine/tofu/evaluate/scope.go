package evaluate

import (
	"cmp"
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// scope is where an expression is written.
type scope struct {
	module *module
	// bound holds count, each, and the iterators of dynamic blocks.
	bound map[string]result
}

func (s scope) with(name string, value result) scope {
	bound := map[string]result{}
	maps.Copy(bound, s.bound)
	bound[name] = value
	return scope{module: s.module, bound: bound}
}

// evaluate never fails: what goes wrong is the cause of an unknown result.
func (s scope) evaluate(expr hcl.Expression) (evaluated result) {
	defer func() {
		// cty panics at operations that it does not expect, and a module chooses the operations.
		if recover() != nil {
			evaluated = failedAt(expr.Range())
		}
	}()
	context, cause := s.contextFor(expr)
	value, problems := expr.Value(context)
	if problems.HasErrors() {
		return failure(expr, problems)
	}
	return resultOf(value, cause)
}

// contextFor gathers just what an expression refers to. cause is that of the first of those that is unknown.
func (s scope) contextFor(expr hcl.Expression) (context *hcl.EvalContext, cause string) {
	var names nameTree
	for _, traversal := range expr.Variables() {
		found := s.resolve(stepsOf(traversal))
		if found.isAbsent {
			continue
		}
		names.put(found.steps, found.result.value)
		if cause == "" && found.isUnknownAt(traversal) {
			cause = found.result.cause
		}
	}
	outer := &hcl.EvalContext{Functions: s.module.shared.functions}
	context = outer.NewChild()
	context.Variables = names.values()
	context.Functions = map[string]function.Function{}
	for _, name := range callsIn(expr) {
		if _, ok := outer.Functions[name]; !ok {
			context.Functions[name] = unsupported
			cause = cmp.Or(cause, "the function "+name+", which planton does not evaluate")
		}
	}
	return context, cause
}

// callsIn names the functions that an expression calls. It finds none in JSON.
func callsIn(expr hcl.Expression) []string {
	node, isNative := expr.(hclsyntax.Node)
	if !isNative {
		return nil
	}
	var names []string
	_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok {
			names = append(names, call.Name)
		}
		return nil
	})
	return names
}

// stepsOf returns the attributes and the keys of a reference alike, as text.
func stepsOf(traversal hcl.Traversal) []string {
	var steps []string
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			steps = append(steps, step.Name)
		case hcl.TraverseAttr:
			steps = append(steps, step.Name)
		case hcl.TraverseIndex:
			key, _ := asString(step.Key)
			steps = append(steps, key)
		}
	}
	return steps
}

// nameTree builds nested objects from the paths of their leaves. HCL reads x[0] from an object with the key "0".
type nameTree struct {
	// leaf hides any branches.
	leaf     *cty.Value
	branches map[string]*nameTree
}

func (t *nameTree) put(steps []string, value cty.Value) {
	if len(steps) == 0 {
		t.leaf = &value
		return
	}
	if t.branches == nil {
		t.branches = map[string]*nameTree{}
	}
	if t.branches[steps[0]] == nil {
		t.branches[steps[0]] = &nameTree{}
	}
	t.branches[steps[0]].put(steps[1:], value)
}

func (t *nameTree) values() map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, branch := range t.branches {
		if branch.leaf != nil {
			values[name] = *branch.leaf
		} else {
			values[name] = cty.ObjectVal(branch.values())
		}
	}
	return values
}
