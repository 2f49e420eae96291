package contract

import (
	"slices"
	"strings"
)

// The options that shape a field in a module's variables.
const (
	// OptionManifestOnly marks a field that no module gets.
	OptionManifestOnly = 60009
	// OptionIntOrString marks text that is a number if it is all digits, as a Kubernetes port is.
	OptionIntOrString = 60012
	// OptionListValuedMap marks a map whose values are lists, each wrapped in a message.
	OptionListValuedMap = 60013
	// KindMetaProjection is the field of [OptionKindMeta] that marks a kind whose spec is a custom resource's.
	KindMetaProjection = 8
)

// The messages that a module does not get as they are. Their packages differ between generations.
const (
	// ValueOrReference holds either a value or a [Reference].
	ValueOrReference = "StringValueOrRef"
	// Reference names an output of another resource.
	Reference = "ValueFromRef"
	// ClusterSelector tells upstream's platform where to deploy.
	ClusterSelector = "KubernetesClusterSelector"
)

// Envelope holds the top-level fields of a manifest that are not variables.
var Envelope = []string{"api_version", "kind", "status"}

// The fields of a manifest's metadata, by who reads them.
var (
	// IdentityMetadata says which resource it is, and so matters whether or not its module reads it.
	IdentityMetadata = []string{"name", "id", "org", "env"}
	// PlatformMetadata is for upstream's platform, and not for modules.
	PlatformMetadata = []string{"slug", "group", "relationships", "version"}
)

// Shapes is how a release's own CLI writes variables, which decides wherever a module declares no type.
type Shapes struct {
	// Wrapped leaves a [ValueOrReference] as {value = x}, and passes a [ClusterSelector] on.
	Wrapped bool
	// NamesFromJSON derives a name from the field's JSON name, so that line_1 becomes line1.
	NamesFromJSON bool
	// ProjectsNumbers writes a custom resource's 64-bit integers as numbers, and not as text.
	ProjectsNumbers bool
}

// ShapesOf returns the shapes for a kind, given the full name of its message.
// The second generation changed at a tag that is not known. It gets the later shapes.
func ShapesOf(c Contract, message string) Shapes {
	isFirst := strings.HasPrefix(message, Generations[0].Package)
	return Shapes{Wrapped: isFirst, NamesFromJSON: isFirst, ProjectsNumbers: c == Catalog || c == Current}
}

// IsSteering reports whether a label or annotation speaks to a CLI or to upstream's platform, and not to a module.
func IsSteering(key string) bool {
	domain, name, hasDomain := strings.Cut(key, "/")
	isUpstreams := slices.ContainsFunc(Generations, func(g Generation) bool {
		return strings.HasSuffix("."+domain, "."+g.Domain)
	})
	isKnown := slices.ContainsFunc(Keys, func(k Key) bool {
		return k.name == name && strings.HasPrefix(domain, k.prefix)
	})
	return hasDomain && (isUpstreams || isKnown)
}
