package helmchart_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/helmchart"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const chartYAML = "{apiVersion: v2, name: app, version: 1.0.0}"

// pack makes a chart's archive. A folder whose name ends in .tgz becomes an archive inside it.
func pack(files map[string]string) []byte {
	flat := map[string]string{}
	nested := map[string]map[string]string{}
	for name, text := range files {
		archive, below, isNested := strings.Cut(name, ".tgz/")
		if !isNested {
			flat[name] = text
			continue
		}
		if nested[archive] == nil {
			nested[archive] = map[string]string{}
		}
		nested[archive][below] = text
	}
	for archive, inner := range nested {
		flat[archive+".tgz"] = string(pack(inner))
	}
	var packed bytes.Buffer
	zipper := tk.Must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	entries := tar.NewWriter(zipper)
	for name, text := range flat {
		_ = entries.WriteHeader(&tar.Header{Name: "app/" + name, Mode: 0o644, Size: int64(len(text))})
		tk.Must(entries.Write([]byte(text)))
	}
	_ = entries.Close()
	_ = zipper.Close()
	return packed.Bytes()
}

// example is a file in testdata: a chart in app/, values in given/, and in want what Helm makes of them.
type example struct {
	archive []byte
	values  [][]byte
	want    string
}

func forEachExample(t *testing.T, test func(*testing.T, example)) {
	for _, path := range tk.Must(filepath.Glob("testdata/*.txtar")) {
		var e example
		files := map[string]string{}
		for _, file := range tk.Must(txtar.ParseFile(path)).Files {
			switch folder, name, _ := strings.Cut(file.Name, "/"); folder {
			case "app":
				files[name] = string(file.Data)
			case "given":
				e.values = append(e.values, file.Data)
			case "want":
				e.want = string(file.Data)
			}
		}
		e.archive = pack(files)
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, e) })
	}
}

// compare checks the manifests that are not empty, in the order of their names.
func compare(t *testing.T, manifests map[string]string, want string) {
	t.Helper()
	var got strings.Builder
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		if text := strings.TrimSpace(manifests[name]); text != "" {
			fmt.Fprintf(&got, "# %s\n%s\n", name, text)
		}
	}
	if got.String() != want {
		t.Errorf("got:\n%swant:\n%s", &got, want)
	}
}

func TestExamples(t *testing.T) {
	forEachExample(t, func(t *testing.T, e example) {
		release := helmchart.Release{Name: "web", Namespace: "shop", Values: e.values}
		rendering, err := helmchart.Render(e.archive, release)
		tk.OK(t, err)
		tk.Equal(t, "failures", strings.Join(rendering.Failures, "\n"), "")
		compare(t, rendering.Manifests, e.want)
	})
}

func TestHelmAgreesOnTheExamples(t *testing.T) {
	helm := tk.Need(t, "helm")
	forEachExample(t, func(t *testing.T, e example) {
		dir := t.TempDir()
		archive := tk.WriteFile(t, filepath.Join(dir, "app.tgz"), e.archive)
		cmd := exec.Command(helm, "template", "web", archive, "--namespace", "shop")
		for i, values := range e.values {
			cmd.Args = append(cmd.Args, "--values", tk.WriteFile(t, filepath.Join(dir, fmt.Sprint(i)), values))
		}
		cmd.Env = []string{"HOME=" + dir}
		cmd.Stderr = t.Output()
		output, err := cmd.Output()
		tk.OK(t, err)
		manifests := map[string]string{}
		for document := range strings.SplitSeq(string(output), "---\n# Source: ") {
			name, text, _ := strings.Cut(document, "\n")
			if manifests[name] != "" {
				manifests[name] = strings.TrimSpace(manifests[name]) + "\n---\n"
			}
			manifests[name] += text
		}
		compare(t, manifests, e.want)
	})
}

func TestAFailureNamesItsTemplateAndNoValue(t *testing.T) {
	const endless = ": it includes itself without end"
	for text, want := range map[string]string{
		"\n{{ .Values.a.b.c }}":                           " at line 2",
		"{{ if }}":                                        " at line 1",
		`{{ env "HOME" }}`:                                " at line 1",
		`{{ expandenv "$HOME" }}`:                         " at line 1",
		`{{ required "set a" .Values.a }}`:                ` at line 1: "set a"`,
		`{{ required "set a" "" }}`:                       ` at line 1: "set a"`,
		`{{ fail (print "bad " .Values.secret) }}`:        " at line 1: the chart refuses its values",
		`{{ include .Values.secret . }}`:                  " at line 1",
		`{{ tpl (print "{{" .Values.secret "}}") .}}`:     " at line 1",
		`{{ include .Template.Name . }}`:                  endless,
		`{{ tpl .Values.loop . }}`:                        endless,
		`{{ range 65 }}{{ repeat 1048576 "a" }}{{ end }}`: ": its output is too large",
	} {
		t.Run(text, func(t *testing.T) {
			archive := pack(map[string]string{"Chart.yaml": chartYAML, "templates/bad": text, "templates/a": "a: b"})
			values := []byte("{secret: hunter2, loop: '{{ tpl .Values.loop . }}'}")
			rendering, err := helmchart.Render(archive, helmchart.Release{Values: [][]byte{values}})
			tk.OK(t, err)
			tk.Equal(t, "failures", strings.Join(rendering.Failures, "\n"), "app/templates/bad fails"+want)
			compare(t, rendering.Manifests, "# app/templates/a\na: b\n")
		})
	}
}

func TestNoNameIsLookedUp(t *testing.T) {
	archive := pack(map[string]string{"Chart.yaml": chartYAML, "templates/a": `[{{ getHostByName "localhost" }}]`})
	compare(t, tk.Must(helmchart.Render(archive, helmchart.Release{})).Manifests, "# app/templates/a\n[]\n")
}

func TestAMissingSubchartIsAFailureIfItIsEnabled(t *testing.T) {
	archive := pack(map[string]string{
		"Chart.yaml":  "{name: app, dependencies: [{name: db}, {name: cache, condition: cached}]}",
		"values.yaml": "cached: false",
	})
	failures := tk.Must(helmchart.Render(archive, helmchart.Release{})).Failures
	tk.Equal(t, "failures", strings.Join(failures, "\n"), "app lacks its subchart db")
}

func TestWhatCannotBeRendered(t *testing.T) {
	with := func(name, text string) []byte {
		files := map[string]string{"Chart.yaml": chartYAML}
		files[name] = text
		return pack(files)
	}
	good := with("charts/db/Chart.yaml", "name: db")
	wrongSum := slices.Clone(good)
	wrongSum[len(wrongSum)-8]++

	var huge bytes.Buffer
	zipper := gzip.NewWriter(&huge)
	tk.OK(t, tar.NewWriter(zipper).WriteHeader(&tar.Header{Name: "app/huge", Size: 1 << 30}))
	tk.OK(t, zipper.Close())

	crowded, deep, aliased := map[string]string{}, map[string]string{}, map[string]string{}
	for i := range 20_001 {
		crowded[fmt.Sprint(i)] = ""
	}
	for i := range 20 {
		deep[strings.Repeat("charts/a/", i)+"Chart.yaml"] = chartYAML
	}
	for i := range 12 {
		aliased[strings.Repeat("charts/a/", i)+"Chart.yaml"] = "{name: a, version: 1.0.0, dependencies: " +
			"[{name: a, version: 1.x, alias: b}, {name: a, version: 1.x, alias: c}]}"
	}

	cases := []struct {
		archive []byte
		values  string
		kind    error
		words   string
	}{
		{[]byte("<html>"), "", artifact.ErrCorrupt, "not a .tgz"},
		{good[:len(good)/2], "", artifact.ErrCorrupt, "damaged"},
		{wrongSum, "", artifact.ErrCorrupt, "damaged"},
		{with("../outside", ""), "", artifact.ErrCorrupt, "outside the chart's folder"},
		{with("Chart.yaml", "["), "", artifact.ErrCorrupt, "Chart.yaml is not valid"},
		{with("values.yaml", "[a]"), "", artifact.ErrCorrupt, "values.yaml is not"},
		{with("charts/db/README", ""), "", artifact.ErrCorrupt, "in charts/db: the chart has no Chart.yaml"},
		{with("charts/db.tgz", huge.String()), "", artifact.ErrRefused, "more than 100 MiB"},
		{pack(crowded), "", artifact.ErrRefused, "more than 20000 files"},
		{pack(deep), "", artifact.ErrRefused, "more than 16 deep"},
		{pack(aliased), "", artifact.ErrRefused, "more than 2000 subcharts"},
		{with("Chart.yaml", "{name: lib, type: library}"), "", fault.ErrInvalid, "library chart"},
		{good, "a: *hunter2", fault.ErrInvalid, "document 1"},
		{good, "db: hunter2", fault.ErrInvalid, "subchart db must be a map"},
	}
	for _, c := range cases {
		t.Run(c.words, func(t *testing.T) {
			_, err := helmchart.Render(c.archive, helmchart.Release{Values: [][]byte{[]byte(c.values)}})
			tk.Is(t, err, c.kind, c.words)
			tk.Lacks(t, err.Error(), "hunter2")
		})
	}
}
