package evaluate

import (
	"cmp"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"
)

// instance is one resource or child module that a declaration makes.
type instance struct {
	of *declaration
	// key is its index or key, as text.
	key  string
	body body
	// child is nil unless a module block made it.
	child *module
}

// repetition is what a declaration makes.
type repetition struct {
	by        repeater
	instances []*instance
	// cause is set if their number is unknown. There is then one sample, whose count or each is unknown.
	cause string
}

type repeater int

const (
	notRepeated repeater = iota
	byCount
	byForEach
)

// maxInstances bounds the work of one survey, since counts multiply.
const (
	maxInstances = 100_000
	tooMany      = "more instances than planton evaluates"
)

func (d *declaration) repeat() *repetition {
	if d.repeated != nil {
		return d.repeated
	}
	d.repeated = &repetition{cause: "a value that refers to itself"}
	written := d.body()
	switch {
	case written.expression("count") != nil:
		d.repeated = d.count(written.argument("count"))
	case written.expression("for_each") != nil:
		d.repeated = d.forEach(written.argument("for_each"))
	default:
		d.repeated = d.single(written.lifecycle().text("enabled"))
	}
	return d.repeated
}

func (d *declaration) instance(key string, within scope) *instance {
	made := &instance{of: d, key: key, body: body{scope: within, parts: d.block.Bodies}}
	if d.block.Child != nil {
		made.child = newChild(d, made.body)
	}
	return made
}

func (d *declaration) single(enabled text) *repetition {
	if enabled.value == "false" {
		return &repetition{}
	}
	return &repetition{instances: []*instance{d.instance("", scope{module: d.module})}, cause: enabled.cause}
}

func (d *declaration) count(count result) *repetition {
	at := func(key string, index cty.Value, cause string) *instance {
		object := cty.ObjectVal(map[string]cty.Value{"index": index})
		return d.instance(key, scope{module: d.module}.with("count", resultOf(object, cause)))
	}
	n, cause := d.module.shared.numberOf(count)
	if cause != "" {
		return &repetition{by: byCount, instances: []*instance{at("", cty.UnknownVal(cty.Number), cause)}, cause: cause}
	}
	repeated := &repetition{by: byCount}
	for i := range n {
		repeated.instances = append(repeated.instances, at(strconv.Itoa(i), cty.NumberIntVal(int64(i)), ""))
	}
	return repeated
}

func (d *declaration) forEach(collection result) *repetition {
	elements, cause := d.module.shared.elementsOf(collection)
	repeated := &repetition{by: byForEach, cause: cause}
	for _, each := range elements {
		key, _ := asString(each.key)
		within := scope{module: d.module}.with("each", each.iterator())
		repeated.instances = append(repeated.instances, d.instance(key, within))
	}
	return repeated
}

func (s *shared) numberOf(count result) (n int, cause string) {
	if count.cause != "" {
		return 0, count.cause
	}
	number, err := convert.Convert(count.value, cty.Number)
	if err != nil {
		return 0, wrongType
	}
	if err := gocty.FromCtyValue(number, &n); err != nil || n < 0 {
		return 0, wrongType
	}
	if !s.allow(n) {
		return 0, tooMany
	}
	return n, ""
}

// elementsOf gives a cause, and one unknown sample, if the elements cannot be listed.
func (s *shared) elementsOf(collection result) (elements []element, cause string) {
	switch {
	case !hasElements(collection.value):
		cause = cmp.Or(collection.cause, wrongType)
	case !s.allow(collection.value.LengthInt()):
		cause = tooMany
	}
	if cause != "" {
		return []element{{key: cty.DynamicVal, value: cty.DynamicVal, cause: cause}}, cause
	}
	for key, value := range collection.value.Elements() {
		elements = append(elements, element{key: key, value: value, cause: collection.cause})
	}
	return elements, ""
}

// allow counts instances, if there is room for them.
func (s *shared) allow(n int) bool {
	if n > maxInstances-s.instances {
		return false
	}
	s.instances += n
	return true
}
