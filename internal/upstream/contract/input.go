package contract

import (
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// Channel is one set of names by which a component looks for its input.
type Channel struct {
	// Path names a file. Text holds the input itself, and wins over it.
	Path, Text string
}

// Channels are all of them, the newest first. A component reads only its own,
// so a runner sets every Path and clears every Text.
var Channels = []Channel{
	{Path: "IAC_INPUT_YAML_FILE", Text: "IAC_INPUT_YAML"},
	{Path: "STACK_INPUT_YAML_FILE", Text: "STACK_INPUT_YAML"},
	{Path: "STACK_INPUT_FILE_PATH", Text: "STACK_INPUT_YAML"},
}

// Further variables that a component may read.
const (
	// OperationVariable is set to "destroy" for a destroy. The component then skips its rules and look-ups.
	OperationVariable = "PLANTON_IAC_OPERATION"
	// KubeContextVariable picks a context from the ambient kubeconfig.
	KubeContextVariable = "KUBE_CTX"
	// KubeCommandVariable names the program whose kube-exec-credential the component puts in a kubeconfig.
	KubeCommandVariable = "PLANTON_KUBE_CREDENTIAL_COMMAND"
)

// InputSuffixes end the names that the input message has had, the newest first.
var InputSuffixes = []string{"IacInput", "StackInput"}

// The numbers of upstream's protobuf options, the same in every generation that has them.
const (
	OptionDefault     = 60001
	OptionRecommended = 60002
	OptionSensitive   = 60004
	// OptionKindMeta is on each value of the enum of kinds. Its field KindMetaVersion is the API version in use.
	OptionKindMeta  = 10100
	KindMetaVersion = 2
)

// Contract is what a release's own CLI does around its components.
type Contract struct {
	Name     string
	Steering Place
	// YAML12 makes yes, no, on and off plain text, and << an error.
	YAML12 bool
	// ChecksAPIVersion holds a manifest's apiVersion to the constant in its schema.
	ChecksAPIVersion bool
	// DestroyRuns says that the program runs for a destroy too, so that its delete hooks fire.
	DestroyRuns bool
}

// The contracts, the oldest first.
var (
	Labelled = Contract{Name: "stack input, steered by labels", Steering: Labels}
	// Moving is for July 2026, when the keys moved at a tag that is not known, and left no trace in a binary.
	Moving  = Contract{Name: "stack input, steered by labels or annotations", Steering: Either}
	Catalog = Contract{
		Name: "stack input, steered by annotations", Steering: Annotations,
		YAML12: true, ChecksAPIVersion: true, DestroyRuns: true,
	}
	Current = Contract{
		Name: "IaC input, steered by annotations", Steering: Annotations,
		YAML12: true, ChecksAPIVersion: true, DestroyRuns: true,
	}
)

const (
	// providerPackage held the current source's kinds until the tree became catalog/.
	providerPackage = "dev.planton.provider."
	// lastLabelledTag is the newest release of the current source that is known to read labels.
	lastLabelledTag = "v0.3.2"
)

// Evidence is what can be seen of a component.
type Evidence struct {
	// Message is the full name of its input message, and File the path of the file that holds it.
	Message, File string
	// Variables are the names from [Channels] that its binary holds.
	Variables []string
	// Tag is its release, if it has one.
	Tag string
}

// Detect returns the contract that a component follows.
func Detect(e Evidence) Contract {
	inProviderTree := strings.HasPrefix(e.Message, providerPackage)
	inCatalogPackage := strings.HasPrefix(e.Message, "dev.planton.") && !inProviderTree
	inCatalog := inCatalogPackage || strings.HasPrefix(e.File, "catalog/")
	switch {
	case strings.HasSuffix(e.Message, InputSuffixes[0]) || slices.Contains(e.Variables, Channels[0].Path):
		return Current
	case inCatalog:
		return Catalog
	case inProviderTree && !PrecedesCatalog(e.Tag):
		return Moving
	}
	return Labelled
}

// PrecedesCatalog reports whether a tag of the current source is known to be
// from before annotations, manifests and the catalog bundle.
func PrecedesCatalog(tag string) bool {
	release, _, _ := strings.Cut(tag, "-")
	return semver.IsValid(release) && semver.Compare(release, lastLabelledTag) <= 0
}

// IsLabelled reports whether a release is known to follow [Labelled], without a look at it.
func IsLabelled(source, tag string) bool {
	if source == CurrentSource {
		return PrecedesCatalog(tag)
	}
	_, former := GenerationOf(source)
	return former && tag != ""
}

// Guess returns the contract that a manifest's apiVersion suggests, for when there is no schema to ask.
func Guess(apiVersion string) Contract {
	group, version, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	for _, g := range Generations {
		if !strings.HasSuffix("."+group, "."+g.Domain) {
			continue
		}
		switch {
		case g.Source != CurrentSource:
			return Labelled
		case version != "v1":
			return Current
		}
	}
	return Moving
}
