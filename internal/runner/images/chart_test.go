package images_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/runner/images"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func pack(t *testing.T, files map[string]string) []byte {
	folder := fstest.MapFS{}
	for name, text := range files {
		folder["app/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	entries := tar.NewWriter(zipper)
	tk.OK(t, entries.AddFS(folder))
	tk.OK(t, entries.Close())
	tk.OK(t, zipper.Close())
	return packed.Bytes()
}

func pod(image string) string { return "containers:\n- image: " + image }

func TestOfChart(t *testing.T) {
	archive := pack(t, map[string]string{
		"Chart.yaml": `
name: app
annotations: {helm.sh/images: "[{name: agent, image: example.com/agent:1}, {image: nginx:2}]"}
dependencies: [{name: cache, version: 1.x, condition: cached}]`,
		"values.yaml":      "{tag: 1, cached: true}",
		"templates/a.yaml": pod("nginx:{{ .Values.tag }}"),
		"templates/b.yaml": pod("{{ .Release.Namespace }}/{{ .Release.Name }}"),

		"charts/db/Chart.yaml":          "{name: db, annotations: {helm.sh/images: '[{image: backup}]'}}",
		"charts/db/templates/a.yaml":    pod("db"),
		"charts/cache/Chart.yaml":       "{name: cache, version: 1.0.0, annotations: {helm.sh/images: '[{image: x}]'}}",
		"charts/cache/templates/a.yaml": pod("cache"),
	})
	chart := survey.Chart{Release: "web", Namespace: "shop", Values: [][]byte{[]byte("{tag: 2, cached: false}")}}
	found, gaps, err := images.OfChart(archive, chart)
	tk.OK(t, err)
	tk.Equal(t, "gaps", strings.Join(gaps, "\n"), "")
	tk.Equal(t, "images", strings.Join(found, "\n"), `docker.io/library/backup:latest
docker.io/library/db:latest
docker.io/library/nginx:2
docker.io/shop/web:latest
example.com/agent:1`)
}

func TestOfChartNamesItsGapsAndNoValue(t *testing.T) {
	archive := pack(t, map[string]string{
		"Chart.yaml":              "{name: app, annotations: {helm.sh/images: words}}",
		"templates/good.yaml":     pod("good"),
		"templates/fails.yaml":    "{{ fail .Values.secret }}",
		"templates/garbled.yaml":  "a: *{{ .Values.secret }}",
		"templates/injected.yaml": pod("auto"),
		"templates/unknown.yaml":  pod("app:{{ .Values.tag }}"),
		"templates/wrong.yaml":    pod("{{ .Values.secret }}"),
	})
	values := []byte("{secret: Hunter2, tag: " + survey.Unknown + "}")
	found, gaps, err := images.OfChart(archive, survey.Chart{Values: [][]byte{values}})
	tk.OK(t, err)
	tk.Equal(t, "images", strings.Join(found, " "), "docker.io/library/good:latest")
	tk.Equal(t, "number of gaps", len(gaps), 6)
	tk.Lacks(t, strings.Join(gaps, "\n"), "Hunter2")
	tk.Contains(t, strings.Join(gaps, "\n"),
		"app/templates/fails.yaml fails at line 1",
		"in the output of app/templates/garbled.yaml, document 1 is not valid YAML",
		"app/templates/injected.yaml has an image that a webhook chooses",
		"app/templates/unknown.yaml has an image that depends on a value that is not known yet",
		"app/templates/wrong.yaml has an image that is not an image reference",
		"app/Chart.yaml has a helm.sh/images annotation that is not a list")
}

func TestOfChartRefusesWhatIsNoChart(t *testing.T) {
	_, _, err := images.OfChart([]byte("<html>"), survey.Chart{})
	tk.Is(t, err, artifact.ErrCorrupt, "not a .tgz")
}
