package helmchart

import (
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// table is a map of values. They are read by way of JSON, as in Helm, so every number is a float64.
type table = map[string]any

// parseValues merges YAML documents, of which the later win.
func parseValues(documents [][]byte) (table, error) {
	merged := table{}
	for i, document := range documents {
		var values table
		if err := yaml.Unmarshal(document, &values); err != nil {
			// The parser's own message may quote a secret.
			return nil, fault.Invalid("document %d of the chart's values is not a YAML map", i+1)
		}
		merged = overlay(values, merged)
	}
	return merged, nil
}

// overlay returns a new table, with all of over, and what it lacks from under, at any depth.
func overlay(over, under table) table {
	merged := table{}
	for key, value := range under {
		if _, isSet := over[key]; !isSet {
			merged[key] = clone(value)
		}
	}
	for key, value := range over {
		overTable, isTable := value.(table)
		if !isTable {
			merged[key] = clone(value)
			continue
		}
		merged[key] = overlay(overTable, tableAt(under, key))
	}
	return merged
}

// clone copies a value, since templates may change theirs.
func clone(value any) any {
	switch value := value.(type) {
	case table:
		return overlay(value, nil)
	case []any:
		items := slices.Clone(value)
		for i, item := range items {
			items[i] = clone(item)
		}
		return items
	}
	return value
}

// deleteNulled deletes from merged each default that the given values set to null.
func deleteNulled(merged, given, defaults table) {
	for key, value := range given {
		_, hasDefault := defaults[key]
		if value == nil && hasDefault {
			delete(merged, key)
		}
		if nested, isTable := value.(table); isTable {
			deleteNulled(tableAt(merged, key), nested, tableAt(defaults, key))
		}
	}
}

// coalesce returns the chart's values: those given over its defaults, with each subchart's under its name.
func (c *chart) coalesce(given table) (table, error) {
	merged := overlay(given, c.defaults)
	values := overlay(merged, nil)
	deleteNulled(values, given, c.defaults)
	for _, subchart := range c.subcharts {
		name := subchart.metadata.Name
		// The nulls are still in merged, so they delete the subchart's defaults too.
		passed, isTable := merged[name].(table)
		if !isTable && merged[name] != nil {
			return nil, fault.Invalid("the values of the subchart %s must be a map", name)
		}
		passed = overlay(table{"global": tableAt(values, "global")}, passed)
		own, err := subchart.coalesce(passed)
		if err != nil {
			return nil, err
		}
		deleteNulled(own, tableAt(given, name), tableAt(c.defaults, name))
		values[name] = own
	}
	return values, nil
}

// tableAt returns the table under a key, or nil.
func tableAt(values table, key string) table {
	nested, _ := values[key].(table)
	return nested
}

// valueAt returns the value at a path such as a.b.c, or nil.
func valueAt(values table, path string) any {
	var value any = values
	for key := range strings.SplitSeq(path, ".") {
		nested, _ := value.(table)
		value = nested[key]
	}
	return value
}

// nest returns a table that has the values at a path, where "." is the top.
func nest(path string, values table) table {
	if path == "." {
		return values
	}
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		values = table{key: values}
	}
	return values
}
