// Package helmchart renders a Helm chart as `helm template` does, in memory and with no cluster. Helm's own library
// would bring Kubernetes' client with it, and slow every start of planton.
//
// Where Helm 3 and 4 differ on a null in a chart's own values, it follows Helm 3, which the providers are built on.
// It checks neither values.schema.json nor a chart's kubeVersion. It is no sandbox: a template reaches no file,
// variable or network, but may take as much time and memory as it would in Helm.
package helmchart

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Release is what a chart is installed as.
type Release struct {
	// Name and Namespace default to release-name and default.
	Name, Namespace string
	// Values are YAML documents, of which the later win.
	Values [][]byte
}

// Rendering is what came of a chart and its enabled subcharts.
type Rendering struct {
	// Manifests has the output of each template, by a path such as app/charts/db/templates/pod.yaml.
	// Notes, and the files in crds/, are not among them.
	Manifests map[string]string
	// Annotations has those of each Chart.yaml, by a path such as app/charts/db.
	Annotations map[string]map[string]string
	// Failures name each template that failed, and each subchart that is missing. Helm would stop at any of them.
	Failures []string
}

// Render renders a chart's .tgz. Neither an error nor a failure quotes a value.
func Render(archive []byte, release Release) (Rendering, error) {
	loaded, err := new(unpacker).loadArchive(archive, 0)
	if err != nil {
		return Rendering{}, err
	}
	if loaded.isLibrary() {
		return Rendering{}, fault.Invalid("%s is a library chart, which cannot be installed", loaded.metadata.Name)
	}
	given, err := parseValues(release.Values)
	if err != nil {
		return Rendering{}, err
	}
	root, values, err := resolve(loaded, given)
	if err != nil {
		return Rendering{}, err
	}
	r := renderer{
		release: table{
			"Name":      cmp.Or(release.Name, "release-name"),
			"Namespace": cmp.Or(release.Namespace, "default"),
			"Service":   "Helm",
			"Revision":  1,
			"IsInstall": true,
			"IsUpgrade": false,
		},
		result: Rendering{Manifests: map[string]string{}, Annotations: map[string]map[string]string{}},
	}
	r.collect(root, root.metadata.Name, values)
	r.renderAll()
	slices.Sort(r.result.Failures)
	return r.result, nil
}

type renderer struct {
	release table
	pages   []page
	result  Rendering
}

// page is a file in templates/.
type page struct {
	name, text string
	chartPath  string
	// scope is the dot. A chart's pages share it, so what one sets the next sees.
	scope table
}

// collect notes the pages of a chart and its subcharts, and returns the chart's scope.
func (r *renderer) collect(c *chart, chartPath string, values table) table {
	subcharts := table{}
	for _, subchart := range c.subcharts {
		name := subchart.metadata.Name
		subcharts[name] = r.collect(subchart, chartPath+"/charts/"+name, tableAt(values, name))
	}
	for _, d := range c.metadata.Dependencies {
		if !slices.ContainsFunc(c.subcharts, d.names) {
			r.fail(fmt.Sprintf("%s lacks its subchart %s", chartPath, d.Name))
		}
	}
	scope := table{
		"Values":       topValues(values),
		"Chart":        c.metadata,
		"Files":        c.files,
		"Subcharts":    subcharts,
		"Release":      r.release,
		"Capabilities": defaultCapabilities(),
	}
	for name, text := range c.templates {
		if c.isLibrary() && !isPartial(name) {
			continue
		}
		p := page{name: chartPath + "/" + name, text: string(text), chartPath: chartPath, scope: scope}
		r.pages = append(r.pages, p)
	}
	r.result.Annotations[chartPath] = c.metadata.Annotations
	return scope
}

func (r *renderer) renderAll() {
	// Charts rely on Helm's order: the deepest first, so that a parent's definitions win, and then from z to a.
	slices.SortStableFunc(r.pages, func(a, b page) int {
		return cmp.Or(strings.Count(b.name, "/")-strings.Count(a.name, "/"), strings.Compare(b.name, a.name))
	})
	e := newEngine()
	var manifests []page
	for _, p := range r.pages {
		if err := e.add(p.name, p.text); err != nil {
			r.fail(e.explain(p.name, err))
			continue
		}
		if !isPartial(p.name) && !strings.HasSuffix(p.name, "NOTES.txt") {
			manifests = append(manifests, p)
		}
	}
	for _, p := range manifests {
		p.scope["Template"] = table{"Name": p.name, "BasePath": p.chartPath + "/templates"}
		text, err := e.render(p.name, p.scope)
		if err != nil {
			r.fail(e.explain(p.name, err))
			continue
		}
		r.result.Manifests[p.name] = separateDocuments(text)
	}
}

func (r *renderer) fail(sentence string) { r.result.Failures = append(r.result.Failures, sentence) }

// separateDocuments puts each --- on a line of its own. Helm splits its output at them before it parses, so charts
// get away with "---apiVersion: v1", and with space before a document's first key.
func separateDocuments(output string) string {
	var documents []string
	for document := range strings.SplitSeq("\n"+strings.TrimLeftFunc(output, unicode.IsSpace), "\n---") {
		document = strings.TrimSpace(document)
		if document != "" {
			documents = append(documents, document+"\n")
		}
	}
	return strings.Join(documents, "---\n")
}

// isPartial reports whether a template is only for others to include.
func isPartial(name string) bool { return strings.HasPrefix(path.Base(name), "_") }
