package evaluate

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// isDownloaded reports whether all that is unknown of an instance's argument is the body of a data "http",
// which is at most cut up and parsed. Its images are then those of a file that the survey lists.
func (i *instance) isDownloaded(argument string) bool {
	return i.onlyPasses(i.body.scope, i.body.expression(argument), map[string]bool{})
}

// onlyPasses looks once at each local, and at each, since locals may refer to each other.
func (i *instance) onlyPasses(s scope, expr hcl.Expression, seen map[string]bool) bool {
	if expr == nil || !addsNothing(expr) {
		return false
	}
	for _, traversal := range expr.Variables() {
		steps := stepsOf(traversal)
		if !s.resolve(steps).isUnknownAt(traversal) || isResponseBody(steps) {
			continue
		}
		name, source := "each", i.body.expression("for_each")
		switch {
		case len(steps) > 1 && steps[0] == "local" && s.module.syntax.Locals[steps[1]] != nil:
			name, source = "local."+steps[1], s.module.syntax.Locals[steps[1]].Expr
		case steps[0] != "each":
			return false
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		if !i.onlyPasses(scope{module: s.module}, source, seen) {
			return false
		}
	}
	return true
}

func isResponseBody(steps []string) bool {
	return len(steps) > 3 && steps[0] == "data" && steps[1] == "http" && steps[len(steps)-1] == "response_body"
}

// passingFunctions pick, cut, test and parse. None makes text that its arguments do not have.
var passingFunctions = []string{
	"can", "compact", "length", "split", "startswith", "toset", "trimspace", "try", "yamldecode", "yamlencode",
}

// addsNothing is false of an expression that may write an image of its own, or change one.
func addsNothing(expr hcl.Expression) bool {
	root, passes := expr.(hclsyntax.Node)
	if !passes {
		return false
	}
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			passes = passes && slices.Contains(passingFunctions, node.Name)
		case *hclsyntax.ObjectConsExpr:
			passes = passes && len(node.Items) == 0
		case *hclsyntax.TemplateExpr:
			passes = passes && len(node.Parts) <= 1
		}
		return nil
	})
	return passes
}
