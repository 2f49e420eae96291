package dryrun

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/planton-mirror/planton-mirror/internal/runner/images"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// resource notes what the kubernetes provider would download for a resource, and the images in it.
func (r *record) resource(token, name string, inputs fields) {
	switch token {
	case "kubernetes:helm.sh/v3:Release", "kubernetes:helm.sh/v4:Chart":
		r.release(name, inputs)
	case "kubernetes:helm.sh/v3:Chart", "kubernetes:helm.sh/v2:Chart":
		add(r, &r.declared, name)
	case "kubernetes:yaml/v2:ConfigFile":
		r.file(name, inputs["file"])
	case "kubernetes:yaml/v2:ConfigGroup":
		for _, file := range listOf(inputs["files"]) {
			r.file(name, file)
		}
		r.scan(name, []byte(inputs.text("yaml")))
		for _, object := range listOf(inputs["objs"]) {
			r.scan(name, fields(object.GetStructValue().GetFields()).json())
		}
	case "kubernetes:kustomize/v2:Directory", "kubernetes:kustomize:Directory":
		r.addGap("%s is a kustomization, whose downloads are not looked for", name)
	default:
		if strings.HasPrefix(token, "kubernetes:") {
			r.scan(name, inputs.json())
		}
	}
}

// listOf takes a list that is not known for one such item.
func listOf(value *structpb.Value) []*structpb.Value {
	if value.GetStringValue() == survey.Unknown {
		return []*structpb.Value{value}
	}
	return value.GetListValue().GetValues()
}

func (r *record) invoke(token string, args fields) {
	switch token {
	case "kubernetes:helm:template":
		r.template(args.text("jsonOpts"))
	case "kubernetes:yaml:decode":
		r.scan("a YAML file", []byte(args.text("text")))
	default:
		add(r, &r.lookups, token)
	}
}

func (r *record) release(name string, inputs fields) {
	chart := survey.Chart{
		Repository: inputs.object("repositoryOpts", "repo").text("repo"),
		Name:       inputs.text("chart"),
		Version:    inputs.text("version"),
		Devel:      inputs["devel"].GetBoolValue(),
		Release:    cmp.Or(inputs.text("name"), name),
		Namespace:  inputs.text("namespace"),
	}
	isWhole := inputs.text("values") != survey.Unknown
	for _, asset := range listOf(inputs["valueYamlFiles"]) {
		text, isText := asset.GetStructValue().GetFields()["text"]
		chart.Values = append(chart.Values, []byte(text.GetStringValue()))
		isWhole = isWhole && isText
	}
	chart.Values = append(chart.Values, fields(inputs["values"].GetStructValue().GetFields()).json())
	r.update(func(found *survey.Findings) {
		if !isWhole {
			found.AddImageGap("some values of the chart %s are known only at deploy time", name)
		}
	})
	r.chart(name, chart, inputs.object("repositoryOpts", "username").text("username") != "")
}

// template notes a Chart of helm/v3, which the program has the provider render.
func (r *record) template(options string) {
	var parsed structpb.Struct
	if err := parsed.UnmarshalJSON([]byte(options)); err != nil {
		r.addGap("the program renders a chart with options that cannot be read")
		return
	}
	inputs := fields(parsed.GetFields())
	fetch := inputs.object("fetch_opts", "repo")
	name := inputs.text("release_name")
	add(r, &r.rendered, name)
	r.chart(name, survey.Chart{
		Repository: fetch.text("repo"),
		Name:       cmp.Or(inputs.text("chart"), inputs.text("path")),
		Version:    cmp.Or(inputs.text("version"), fetch.text("version")),
		Devel:      fetch["devel"].GetBoolValue(),
		Release:    name,
		Namespace:  inputs.text("namespace"),
		Values:     [][]byte{fields(inputs["values"].GetStructValue().GetFields()).json()},
	}, fetch.text("username") != "")
}

func (r *record) chart(name string, chart survey.Chart, isPrivate bool) {
	parts := [][2]string{{"repository", chart.Repository}, {"name", chart.Name}, {"version", chart.Version}}
	for _, part := range parts {
		if strings.Contains(part[1], survey.Unknown) {
			r.addGap("the %s of the chart for %s depends on a value that is known only at deploy time", part[0], name)
			return
		}
	}
	if isPrivate {
		r.addGap("the chart for %s takes a password, and only public ones are carried", name)
		return
	}
	r.update(func(found *survey.Findings) { found.Charts = append(found.Charts, chart) })
}

func (r *record) file(name string, location *structpb.Value) {
	switch text := location.GetStringValue(); {
	case strings.Contains(text, survey.Unknown):
		r.addGap("the file of %s depends on a value that is known only at deploy time", name)
	case strings.Contains(text, "://"):
		r.update(func(found *survey.Findings) { found.AddFile(text) })
	default:
		r.update(func(found *survey.Findings) { found.AddImageGap("%s reads a local file", name) })
	}
}

func (r *record) scan(name string, documents []byte) {
	listed, err := images.InYAML(documents)
	r.update(func(found *survey.Findings) {
		if err != nil {
			found.AddImageGap("%s cannot be read as YAML", name)
		}
		for _, image := range listed {
			if strings.Contains(image, survey.Unknown) {
				found.AddImageGap("an image of %s is known only at deploy time", name)
				continue
			}
			found.AddImage(image)
		}
	})
}
