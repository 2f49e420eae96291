package helmchart

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

type chart struct {
	metadata  metadata
	defaults  table
	templates files
	// files are the rest, which templates may read.
	files     files
	subcharts []*chart
}

// metadata is Chart.yaml, and .Chart in a template.
type metadata struct {
	APIVersion   string            `json:"apiVersion,omitempty"`
	Name         string            `json:"name,omitempty"`
	Version      string            `json:"version,omitempty"`
	AppVersion   string            `json:"appVersion,omitempty"`
	KubeVersion  string            `json:"kubeVersion,omitempty"`
	Type         string            `json:"type,omitempty"`
	Description  string            `json:"description,omitempty"`
	Home         string            `json:"home,omitempty"`
	Icon         string            `json:"icon,omitempty"`
	Condition    string            `json:"condition,omitempty"`
	Tags         string            `json:"tags,omitempty"`
	Deprecated   bool              `json:"deprecated,omitempty"`
	Keywords     []string          `json:"keywords,omitempty"`
	Sources      []string          `json:"sources,omitempty"`
	Maintainers  []maintainer      `json:"maintainers,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	Dependencies []dependency      `json:"dependencies,omitempty"`
	IsRoot       bool              `json:"-"`
}

type maintainer struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

type dependency struct {
	Name       string   `json:"name"`
	Version    string   `json:"version,omitempty"`
	Repository string   `json:"repository"`
	Alias      string   `json:"alias,omitempty"`
	Condition  string   `json:"condition,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Enabled    bool     `json:"enabled,omitempty"`
	// ImportValues are each the name of an export, or a table with a child's path and a parent's.
	ImportValues []any `json:"import-values,omitempty"`
}

func (c *chart) isLibrary() bool { return strings.EqualFold(c.metadata.Type, "library") }

// loadArchive reads a chart that is nested in so many others.
func (u *unpacker) loadArchive(archive []byte, nesting int) (*chart, error) {
	all, err := u.unpack(archive)
	if err != nil {
		return nil, err
	}
	return u.loadFolder(all, nesting)
}

func (u *unpacker) loadFolder(all files, nesting int) (*chart, error) {
	if nesting > maxNesting {
		return nil, fault.Refused("the chart nests subcharts more than %d deep", maxNesting)
	}
	c := &chart{templates: files{}, files: files{}}
	// Charts of apiVersion v1 list their dependencies in a file of their own.
	for _, name := range []string{"Chart.yaml", "requirements.yaml"} {
		if err := yaml.Unmarshal(all[name], &c.metadata); err != nil {
			return nil, fault.Corrupt("the chart's %s is not valid: %w", name, err)
		}
	}
	if c.metadata.Name == "" {
		return nil, fault.Corrupt("the chart has no Chart.yaml with a name")
	}
	if err := yaml.Unmarshal(all["values.yaml"], &c.defaults); err != nil {
		return nil, fault.Corrupt("the chart's values.yaml is not a YAML map")
	}

	inCharts := files{}
	for name, content := range all {
		switch {
		case slices.Contains([]string{"Chart.yaml", "Chart.lock", "values.yaml", "values.schema.json"}, name):
		case strings.HasPrefix(name, "templates/"):
			c.templates[name] = content
		case strings.HasPrefix(name, "charts/"):
			inCharts[strings.TrimPrefix(name, "charts/")] = content
		default:
			c.files[name] = content
		}
	}
	subcharts, err := u.loadSubcharts(inCharts, nesting+1)
	if err != nil {
		return nil, err
	}
	c.subcharts = subcharts
	return c, nil
}

// loadSubcharts reads the archives and folders in charts/.
func (u *unpacker) loadSubcharts(inCharts files, nesting int) ([]*chart, error) {
	entries := map[string]files{}
	for name, content := range inCharts {
		entry, below, isFolder := strings.Cut(name, "/")
		isHidden := strings.HasPrefix(entry, "_") || strings.HasPrefix(entry, ".")
		if isHidden || !isFolder && path.Ext(entry) != ".tgz" {
			continue
		}
		if entries[entry] == nil {
			entries[entry] = files{}
		}
		entries[entry][below] = content
	}
	var subcharts []*chart
	for _, entry := range slices.Sorted(maps.Keys(entries)) {
		var subchart *chart
		var err error
		if archive, isArchive := inCharts[entry]; isArchive {
			subchart, err = u.loadArchive(archive, nesting)
		} else {
			subchart, err = u.loadFolder(entries[entry], nesting)
		}
		if err != nil {
			return nil, fmt.Errorf("in charts/%s: %w", entry, err)
		}
		subcharts = append(subcharts, subchart)
	}
	return subcharts, nil
}
