package contract

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

// Engine is a tool that runs modules.
type Engine string

// The engines. OpenTofu runs Terraform's modules.
const (
	Pulumi    Engine = "pulumi"
	Terraform Engine = "terraform"
)

// Engines are all of them.
var Engines = []Engine{Pulumi, Terraform}

// Tool is what a manifest's provisioner key names.
type Tool string

// The tools.
const (
	PulumiTool    Tool = "pulumi"
	TofuTool      Tool = "tofu"
	TerraformTool Tool = "terraform"
)

// ParseTool reads a tool's name in any case.
func ParseTool(text string) (Tool, bool) {
	tool := Tool(strings.ToLower(text))
	return tool, tool == PulumiTool || tool == TofuTool || tool == TerraformTool
}

// Engine returns the engine whose modules the tool runs. With no tool, that is Pulumi.
func (t Tool) Engine() Engine {
	if t == TofuTool || t == TerraformTool {
		return Terraform
	}
	return Pulumi
}

// Module is a kind's program for one engine. Only Pulumi's has a platform.
type Module struct {
	Engine Engine
	// Kind is in lower case.
	Kind     string
	OS, Arch string
}

// Asset returns the module's name in a release. That is the name which it had
// on GitHub, whatever the layout, so that locks and rules outlast a move.
func (m Module) Asset() string {
	if m.Engine == Terraform {
		return "terraform-" + m.Kind + ".zip"
	}
	return fmt.Sprintf("pulumi-%s_%s_%s%s.gz", m.Kind, m.OS, m.Arch, m.exe())
}

func (m Module) exe() string { return platform.Platform{OS: m.OS, Arch: m.Arch}.Exe() }

var (
	binaryAsset = regexp.MustCompile(`^pulumi-([a-z0-9]+)(?:_([a-z]+)_([a-z0-9]+))?(?:\.exe)?\.gz$`)
	zipAsset    = regexp.MustCompile(`^terraform-([a-z0-9]+)\.zip$`)
)

// ParseBinary reads the name of a Pulumi module in any form that a release may have.
// The earliest have no platform, and then neither has the result.
func ParseBinary(asset string) (Module, bool) {
	parts := binaryAsset.FindStringSubmatch(asset)
	if parts == nil {
		return Module{}, false
	}
	return Module{Engine: Pulumi, Kind: parts[1], OS: parts[2], Arch: parts[3]}, true
}

// ParseModule reverses [Module.Asset].
func ParseModule(asset string) (Module, bool) {
	if m, ok := ParseBinary(asset); ok && m.OS != "" {
		return m, m.Asset() == asset
	}
	if parts := zipAsset.FindStringSubmatch(asset); parts != nil {
		return Module{Engine: Terraform, Kind: parts[1]}, true
	}
	return Module{}, false
}

// platformFields are the placeholders that only a binary can fill.
var platformFields = []string{"{platform}", "{os}", "{arch}", "{exe}"}

// TemplateEngine returns the engine whose modules a template locates: Pulumi
// if it names a platform, Terraform if it names only a kind.
func TemplateEngine(template string) (Engine, bool) {
	for _, field := range platformFields {
		if strings.Contains(template, field) {
			return Pulumi, true
		}
	}
	return Terraform, strings.Contains(template, "{kind}")
}

// Fill puts the module into a template's {kind}, {platform}, {os}, {arch} and {exe}.
func (m Module) Fill(template string) string {
	return strings.NewReplacer(
		"{kind}", m.Kind, "{platform}", m.OS+"_"+m.Arch, "{os}", m.OS, "{arch}", m.Arch, "{exe}", m.exe(),
	).Replace(template)
}
