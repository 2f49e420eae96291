package helmchart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// maxCharts bounds the uses of subcharts, which aliases multiply at each level.
const maxCharts = 2000

// resolve returns the chart with the subcharts that the given values enable, and the values that it is rendered with.
func resolve(loaded *chart, given table) (*chart, table, error) {
	uses := 0
	root, err := loaded.withAliases(&uses)
	if err != nil {
		return nil, nil, err
	}
	root.metadata.IsRoot = true
	withAll, err := root.coalesce(given)
	if err != nil {
		return nil, nil, err
	}
	root.dropDisabled(withAll, tableAt(withAll, "tags"))
	if err := root.importValues(); err != nil {
		return nil, nil, err
	}
	values, err := root.coalesce(given)
	return root, values, err
}

// withAliases returns a copy with a subchart of its own for each dependency, where both go by its alias.
func (c *chart) withAliases(uses *int) (*chart, error) {
	*uses++
	if *uses > maxCharts {
		return nil, fault.Refused("the chart uses more than %d subcharts", maxCharts)
	}
	copied := *c
	copied.subcharts = nil
	copied.metadata.Dependencies = slices.Clone(c.metadata.Dependencies)
	for _, subchart := range c.subcharts {
		for _, name := range c.namesOf(subchart) {
			use, err := subchart.withAliases(uses)
			if err != nil {
				return nil, err
			}
			use.metadata.Name = name
			copied.subcharts = append(copied.subcharts, use)
		}
	}
	for i, d := range c.metadata.Dependencies {
		copied.metadata.Dependencies[i].Name = cmp.Or(d.Alias, d.Name)
		copied.metadata.Dependencies[i].Enabled = true
	}
	return &copied, nil
}

// namesOf returns the names that a subchart is used under. One that no dependency asks for keeps its own.
func (c *chart) namesOf(subchart *chart) []string {
	var names []string
	isAskedFor := false
	for _, d := range c.metadata.Dependencies {
		isAskedFor = isAskedFor || d.accepts(subchart)
		first := slices.IndexFunc(c.subcharts, d.accepts)
		if first >= 0 && c.subcharts[first] == subchart {
			names = append(names, cmp.Or(d.Alias, d.Name))
		}
	}
	if !isAskedFor {
		return []string{subchart.metadata.Name}
	}
	return names
}

func (d dependency) accepts(c *chart) bool {
	if c.metadata.Name != d.Name {
		return false
	}
	wanted, err := semver.NewConstraint(d.Version)
	if err != nil {
		return false
	}
	version, err := semver.NewVersion(c.metadata.Version)
	return err == nil && wanted.Check(version)
}

// dropDisabled removes what conditions and tags turn off, at any depth.
func (c *chart) dropDisabled(values, tags table) {
	tags = overlay(tags, tableAt(c.defaults, "tags"))
	var enabled []dependency
	for _, d := range c.metadata.Dependencies {
		if d.isEnabled(values, tags) {
			enabled = append(enabled, d)
			continue
		}
		c.subcharts = slices.DeleteFunc(c.subcharts, d.names)
	}
	c.metadata.Dependencies = enabled
	for _, subchart := range c.subcharts {
		subchart.dropDisabled(tableAt(values, subchart.metadata.Name), tags)
	}
}

func (d dependency) names(c *chart) bool { return c.metadata.Name == d.Name }

// isEnabled goes by the first condition that is set. With none, only tags that are off and none that is on disable.
func (d dependency) isEnabled(values, tags table) bool {
	// Helm trims the list, and not each path in it.
	for path := range strings.SplitSeq(strings.TrimSpace(d.Condition), ",") {
		if isOn, isSet := valueAt(values, path).(bool); isSet {
			return isOn
		}
	}
	enabled := true
	for _, tag := range d.Tags {
		isOn, isSet := tags[tag].(bool)
		if isOn {
			return true
		}
		if isSet {
			enabled = false
		}
	}
	return enabled
}

// importValues adds to each chart's defaults those that it imports from its subcharts. The chart's own win.
func (c *chart) importValues() error {
	for _, subchart := range c.subcharts {
		if err := subchart.importValues(); err != nil {
			return err
		}
	}
	defaults, err := c.coalesce(nil)
	if err != nil {
		return err
	}
	for _, d := range c.metadata.Dependencies {
		for _, entry := range d.ImportValues {
			child, parent := importPaths(entry)
			if imported, isTable := valueAt(tableAt(defaults, d.Name), child).(table); isTable {
				c.defaults = overlay(c.defaults, nest(parent, imported))
			}
		}
	}
	return nil
}

func importPaths(entry any) (child, parent string) {
	if export, isName := entry.(string); isName {
		return "exports." + export, "."
	}
	paths, _ := entry.(table)
	child, _ = paths["child"].(string)
	parent, _ = paths["parent"].(string)
	return child, parent
}
