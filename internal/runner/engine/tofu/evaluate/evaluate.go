// Package evaluate finds what a Terraform module will download and run, with no provider, no cluster and no state.
// It reads nothing but the module's own files. What it cannot be sure of is unknown, and is never guessed.
package evaluate

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/modules"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Survey evaluates a module. variables is the content of a .tfvars.json file, or empty. A string in it that contains
// [survey.Unknown] is not known yet, and neither is a required variable that it lacks.
//
// In a chart's values, [survey.Unknown] stands for each string that is not known. A resource whose count is not
// known has a gap, and is listed too as far as it is known. No gap and no error quotes a value.
// A downloaded file that is applied as it comes has no image gap: the caller is to scan each file for images.
func Survey(module modules.Module, variables []byte) (survey.Findings, error) {
	root, err := newRoot(module, variables)
	if err != nil {
		return survey.Findings{}, err
	}
	var found survey.Findings
	root.survey(&found)
	return found, nil
}

func (m *module) survey(found *survey.Findings) {
	for _, d := range m.declarations {
		look := lookFor(d)
		if look == nil {
			continue
		}
		repeated := d.repeat()
		var own survey.Findings
		for _, each := range repeated.instances {
			look(&own, each)
		}
		if repeated.cause != "" {
			doubtCount(found, own, d.address, repeated.cause)
		}
		add(found, own)
	}
}

// look adds what one instance of a declaration downloads and runs.
type look func(*survey.Findings, *instance)

// lookFor returns nil for a declaration that brings nothing.
func lookFor(d *declaration) look {
	switch d.block.Kind {
	case "module":
		return func(found *survey.Findings, i *instance) { i.child.survey(found) }
	case "resource", "data", "ephemeral":
		return lookAtResource
	}
	return nil
}

func lookAtResource(found *survey.Findings, i *instance) {
	kind := i.of.block.Kind + " " + i.of.block.Labels[0]
	switch {
	case kind == "resource helm_release", kind == "data helm_template":
		addChart(found, i)
	case kind == "data http":
		addFile(found, i)
	case kind == "data external":
		found.AddGap("%s runs a program, which may download anything", i.of.address)
	case kind == "resource kubernetes_manifest":
		addManifest(found, i, "manifest")
	case kind == "resource kubectl_manifest":
		addManifest(found, i, "yaml_body")
	case strings.HasPrefix(kind, "resource kubernetes_"):
		addContainers(found, i.of.address, i.body)
	}
	if i.body.hasProvisioner("local-exec") {
		found.AddGap("%s has a local-exec provisioner, which may download anything", i.of.address)
	}
}

func addFile(found *survey.Findings, i *instance) {
	url, method := i.body.text("url"), i.body.text("method")
	switch {
	case url.cause != "":
		found.AddGap("the URL of %s depends on %s", i.of.address, url.cause)
	case method.cause != "":
		found.AddGap("the method of %s depends on %s", i.of.address, method.cause)
	case method.value != "" && method.value != "GET":
		found.AddGap("%s sends a request other than GET, which cannot be pinned", i.of.address)
	case hasPrivateHeader(i.body.argument("request_headers").value):
		found.AddGap("%s may send a credential, and only public files are carried", i.of.address)
	case url.value == "":
		found.AddGap("%s has no URL", i.of.address)
	default:
		found.AddFile(url.value)
	}
}

func hasPrivateHeader(headers cty.Value) bool {
	if !headers.IsKnown() {
		return true
	}
	if headers.IsNull() || !headers.CanIterateElements() {
		return false
	}
	for name := range headers.Elements() {
		if name.Type() != cty.String || !download.IsPlainHeader(name.AsString()) {
			return true
		}
	}
	return false
}

// doubtCount notes an unknown count, if the sample instance has shown that the count matters.
func doubtCount(found *survey.Findings, sample survey.Findings, address, cause string) {
	const format = "the number of instances of %s depends on %s"
	switch {
	case len(sample.Charts)+len(sample.Files)+len(sample.Gaps) > 0:
		found.AddGap(format, address, cause)
	case len(sample.Images) > 0:
		found.AddImageGap(format, address, cause)
	}
}

func add(found *survey.Findings, more survey.Findings) {
	found.Charts = append(found.Charts, more.Charts...)
	for _, url := range more.Files {
		found.AddFile(url)
	}
	for _, image := range more.Images {
		found.AddImage(image)
	}
	for _, gap := range more.Gaps {
		found.AddGap("%s", gap)
	}
	for _, gap := range more.ImageGaps {
		found.AddImageGap("%s", gap)
	}
}
