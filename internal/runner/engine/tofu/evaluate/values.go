package evaluate

import (
	"cmp"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"sigs.k8s.io/yaml"

	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// mapping is a YAML mapping as Helm holds it.
type mapping = map[string]any

// chartValues gathers a release's values in the order of Helm's provider.
type chartValues struct {
	drafter   drafter
	documents [][]byte
	// merged is all so far, since an index in a setting changes a list that a document gave.
	merged mapping
	// changed holds the top-level keys that settings have touched.
	changed map[string]bool
}

func valuesOf(found *survey.Findings, i *instance) [][]byte {
	v := &chartValues{merged: mapping{}, changed: map[string]bool{}}
	for _, document := range v.list(v.drafter.argument(i.body, "values")) {
		v.addDocument(document)
	}
	for _, name := range []string{"set", "set_list", "set_sensitive", "set_wo"} {
		for _, each := range v.settings(i.body, name) {
			v.addSetting(each)
		}
	}
	v.addChanged()
	if v.drafter.isLossy {
		found.AddImageGap("some values of %s depend on %s", i.of.address, v.drafter.cause)
	}
	return v.documents
}

func (v *chartValues) list(value cty.Value) []cty.Value {
	switch {
	case value.IsNull():
		return nil
	case !isSequence(value.Type()):
		v.drafter.lose(wrongType)
		return nil
	}
	return value.AsValueSlice()
}

func (v *chartValues) addDocument(document cty.Value) {
	text, ok := asString(document)
	if !ok {
		v.drafter.lose(wrongType)
		return
	}
	var parsed mapping
	err := yaml.Unmarshal([]byte(text), &parsed)
	switch {
	case err != nil && isMarked(text):
		v.drafter.isLossy = true
	case err != nil:
		v.drafter.lose("text that is not a YAML mapping")
	case len(parsed) > 0:
		v.documents = append(v.documents, []byte(text))
		merge(v.merged, parsed)
	}
}

func merge(into, from mapping) {
	for key, value := range from {
		earlier, wasMapping := into[key].(mapping)
		later, isMapping := value.(mapping)
		if wasMapping && isMapping {
			merge(earlier, later)
		} else {
			into[key] = value
		}
	}
}

// setting is an entry of set or one of its kin. It has the keys name, value and perhaps type.
type setting map[string]cty.Value

// settings reads the list of the provider's version 3, or the blocks of version 2.
func (v *chartValues) settings(b body, name string) []setting {
	var settings []setting
	listed := v.drafter.argument(b, name)
	if isMapping(listed.Type()) { // JSON may write one block so
		listed = cty.TupleVal([]cty.Value{listed})
	}
	for _, entry := range v.list(listed) {
		if entry.IsNull() || !isMapping(entry.Type()) {
			v.drafter.lose(wrongType)
			continue
		}
		settings = append(settings, entry.AsValueMap())
	}
	if !listed.IsNull() {
		return settings
	}
	for _, block := range b.blocks(name) {
		if block.doubt != "" {
			v.drafter.lose(block.doubt)
			continue
		}
		entry := setting{}
		for _, key := range []string{"name", "value", "type"} {
			value := v.drafter.argument(block, key)
			if !value.IsNull() || block.argument(key).cause == "" {
				entry[key] = value
			}
		}
		settings = append(settings, entry)
	}
	return settings
}

func (s setting) text(key string) string {
	value, ok := s[key]
	if !ok {
		return ""
	}
	text, _ := asString(value)
	return text
}

func (v *chartValues) addSetting(s setting) {
	name, sort := s.text("name"), s.text("type")
	value, hasValue := s["value"]
	switch {
	case name == "", isMarked(name), isMarked(sort), !hasValue && v.drafter.isLossy:
		v.drafter.isLossy = true
		v.drafter.cause = cmp.Or(v.drafter.cause, wrongType)
		return
	case sort != "" && sort != "auto" && sort != "string":
		v.drafter.lose("a type of setting that planton does not evaluate")
		return
	}
	text := s.text("value")
	if hasValue && isSequence(value.Type()) {
		var items []string
		for _, element := range v.list(value) {
			if item, _ := asString(element); item != "" {
				items = append(items, item)
			}
		}
		text = "{" + strings.Join(items, ",") + "}"
	}
	assignments, ok := parseAssignments(name+"="+text, sort == "string")
	if !ok {
		v.drafter.lose("a setting that is not in the form of Helm's --set")
		return
	}
	for _, each := range assignments {
		assign(v.merged, each.path, each.value)
		v.changed[each.path[0].key] = true
	}
}

// addChanged writes what the settings did as one last document.
func (v *chartValues) addChanged() {
	if len(v.changed) == 0 {
		return
	}
	changed := mapping{}
	for key := range v.changed {
		changed[key] = v.merged[key]
	}
	document, err := yaml.Marshal(changed)
	if err != nil {
		v.drafter.lose("a setting that cannot be written as YAML")
		return
	}
	v.documents = append(v.documents, document)
}
