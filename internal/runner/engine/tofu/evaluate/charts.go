package evaluate

import (
	"cmp"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// addChart reads a helm_release or a helm_template.
func addChart(found *survey.Findings, i *instance) {
	address := i.of.address
	repository, name := i.body.text("repository"), i.body.text("chart")
	switch {
	case repository.cause != "":
		found.AddGap("the repository of %s depends on %s", address, repository.cause)
		return
	case name.cause != "":
		found.AddGap("the chart of %s depends on %s", address, name.cause)
		return
	case !isURL(repository.value) && !isURL(name.value):
		addLocalChart(found, i, path.Join(repository.value, name.value))
		return
	}
	if user := i.body.text("repository_username"); user.value != "" || user.cause != "" {
		found.AddGap("the chart of %s takes a password, and only public ones are carried", address)
		return
	}
	version, devel := i.body.text("version"), i.body.text("devel")
	switch {
	case version.cause != "":
		found.AddGap("the version of %s depends on %s", address, version.cause)
		return
	case version.value == "" && devel.cause != "":
		found.AddGap("whether %s takes a pre-release depends on %s", address, devel.cause)
		return
	}
	chart := survey.Chart{
		Name:    strings.TrimSpace(name.value),
		Version: strings.TrimSpace(version.value),
		Devel:   devel.value == "true",
		Release: i.body.text("name").value,
		Values:  valuesOf(found, i),
	}
	if isURL(repository.value) {
		chart.Repository = repository.value
	}
	namespace := i.body.text("namespace")
	if namespace.cause == "" {
		chart.Namespace = cmp.Or(namespace.value, "default")
	}
	found.Charts = append(found.Charts, chart)
	if len(i.body.blocks("postrender")) > 0 || !i.body.argument("postrender").value.IsNull() {
		found.AddGap("%s has a post-renderer, which may download anything and change any image", address)
	}
}

func isURL(text string) bool { return strings.Contains(text, "://") }

// addLocalChart takes a chart with no URL: a path, or a name in a repository of the user's own Helm configuration.
func addLocalChart(found *survey.Findings, i *instance, name string) {
	if !i.of.module.shared.files.holds(name) {
		found.AddGap("the chart of %s is not in the module, and has no repository URL", i.of.address)
		return
	}
	found.AddImageGap("the chart of %s is inside the module, and is not rendered", i.of.address)
	update := i.body.text("dependency_update")
	if update.value == "true" || update.cause != "" {
		found.AddGap("%s may download the dependencies of its chart", i.of.address)
	}
}
