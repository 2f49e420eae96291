package evaluate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// referent is what the first steps of a reference lead to.
type referent struct {
	steps  []string
	result result
	// isAbsent is true of an instance that count or for_each does not make. To refer to it is an error.
	isAbsent bool
}

// isUnknownAt reports whether the part that the whole reference picks is unknown.
func (r referent) isUnknownAt(traversal hcl.Traversal) bool {
	if r.result.cause == "" {
		return false
	}
	part, problems := traversal[len(r.steps):].TraverseRel(r.result.value)
	return !problems.HasErrors() && !part.IsWhollyKnown()
}

func (s scope) resolve(steps []string) referent {
	if value, ok := s.bound[steps[0]]; ok {
		return referent{steps: steps[:1], result: value}
	}
	if len(steps) == 1 {
		return referent{steps: steps, result: unknown(atDeployTime)}
	}
	switch steps[0] {
	case "var":
		return referent{steps: steps[:2], result: s.module.variable(steps[1])}
	case "local":
		return referent{steps: steps[:2], result: s.module.local(steps[1])}
	case "path":
		return referent{steps: steps[:2], result: s.module.path(steps[1])}
	case "module":
		return referent{steps: steps[:2], result: s.module.call(steps[1])}
	case "data", "ephemeral":
		named := min(3, len(steps))
		return resolveResource(s.module.byName[strings.Join(steps[:named], ".")], steps, named)
	}
	return resolveResource(s.module.byName["resource."+steps[0]+"."+steps[1]], steps, 2)
}

// call returns the outputs of a module block, or of each of its instances.
func (m *module) call(name string) result {
	d, ok := m.byName["module."+name]
	if !ok {
		return undeclared(m.prefix + "module." + name)
	}
	repeated := d.repeat()
	if repeated.cause != "" {
		return unknown(repeated.cause)
	}
	var inOrder []cty.Value
	byKey := map[string]cty.Value{}
	var cause string
	for _, each := range repeated.instances {
		outputs := each.child.outputs()
		inOrder = append(inOrder, outputs.value)
		byKey[each.key] = outputs.value
		cause = cmp.Or(cause, outputs.cause)
	}
	switch {
	case repeated.by == byCount:
		return resultOf(cty.TupleVal(inOrder), cause)
	case repeated.by == byForEach:
		return resultOf(cty.ObjectVal(byKey), cause)
	case len(inOrder) == 0:
		return result{value: null}
	}
	return resultOf(inOrder[0], cause)
}

// resolveResource follows a reference whose first steps, as many as named, are the address of d.
// Only the provider knows all of a resource's attributes, so a resource or a block as a whole is always unknown.
func resolveResource(d *declaration, steps []string, named int) referent {
	if d == nil {
		return referent{steps: steps[:named], result: unknown(atDeployTime)}
	}
	computed := unknown(atDeployTime + " (" + d.address + ")")
	repeated := d.repeat()
	inside := steps[named:]
	if repeated.cause != "" || len(inside) == 0 {
		return referent{steps: steps[:named], result: computed}
	}
	key := ""
	if repeated.by != notRepeated {
		key, inside = inside[0], inside[1:]
	}
	i := slices.IndexFunc(repeated.instances, func(each *instance) bool { return each.key == key })
	if i < 0 {
		return referent{isAbsent: true}
	}
	written := d.module.once(strings.Join(steps, "\x00"), func() result {
		return repeated.instances[i].written(inside)
	})
	if written.cause == "" {
		return referent{steps: steps, result: written}
	}
	if isString(d.block.Labels[0], inside) {
		computed.value = cty.UnknownVal(cty.String)
	}
	return referent{steps: steps, result: computed}
}

// written returns a string that the instance's own block sets. All else is up to the provider.
func (i *instance) written(steps []string) result {
	if i.body.ignoresChanges() {
		return unknown(atDeployTime)
	}
	within := i.body
	for len(steps) > 2 && within.expression(steps[0]) == nil {
		blocks := within.blocks(steps[0])
		// Several blocks may be a set, which has no order.
		if len(blocks) != 1 || blocks[0].doubt != "" || steps[1] != "0" {
			return unknown(atDeployTime)
		}
		within, steps = blocks[0], steps[2:]
	}
	if len(steps) == 0 {
		return unknown(atDeployTime)
	}
	value := within.argument(steps[0]).value
	for _, key := range steps[1:] {
		var problems hcl.Diagnostics
		value, problems = hcl.Index(value, cty.StringVal(key), nil)
		if problems.HasErrors() {
			return unknown(atDeployTime)
		}
	}
	set := resultOf(value, "")
	if set.value.Type() != cty.String || set.text().value == "" {
		return unknown(atDeployTime)
	}
	// A provider replaces a range, or a name such as "latest", by the version that it chose.
	if steps[0] == "version" && !tofudist.IsVersion(strings.TrimPrefix(set.text().value, "v")) {
		return unknown(atDeployTime)
	}
	return set
}

// isString knows the type of the computed attributes that most often go into a chart's values.
func isString(resourceType string, steps []string) bool {
	if len(steps) == 0 {
		return false
	}
	switch name := steps[len(steps)-1]; name {
	case "id", "arn", "name", "namespace", "email", "bcrypt_hash", "hex":
		return true
	case "result":
		return resourceType == "random_password" || resourceType == "random_string" || resourceType == "random_uuid"
	default:
		return strings.HasSuffix(name, "_pem")
	}
}
