package contract

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The options on a field that holds a value or a reference.
const (
	// OptionDefaultKind and OptionDefaultPath fill in what a reference leaves out.
	OptionDefaultKind = 200001
	OptionDefaultPath = 200002
	// OptionContainmentExempt marks a namespace that the resource is not placed in.
	OptionContainmentExempt = 200003
	// OptionCandidate lists further kinds and paths that the field takes, as CandidateKind and CandidatePath.
	OptionCandidate = 200004
	CandidateKind   = 1
	CandidatePath   = 2
)

// The fields of [OptionKindMeta] from which an order is inferred.
const (
	KindMetaPrerequisites       = 7
	KindMetaServiceGroup        = 10
	KindMetaPublishesConnection = 11
)

const (
	// OperatorsGroup is the service group of operators, controllers and the CRDs that they serve.
	OperatorsGroup = "kubernetes_operators_controllers"
	// KindEnumSuffix ends each name that the enum of kinds has had: CloudResourceKind, and then CatalogKind.
	KindEnumSuffix = "Kind"
	// NamespaceKind is the kind that others are placed in.
	NamespaceKind = "KubernetesNamespace"
)

// The annotations by which a workload names its cluster, and a cluster itself. They only order a set.
var (
	Connection     = Key{name: "connection"}
	ConnectionName = Key{name: "connection-name"}
)

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug returns a name as upstream compares it: with no accents or capitals, and a hyphen for all else.
func Slug(name string) string {
	withoutAccent := func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}
	plain := strings.Map(withoutAccent, norm.NFD.String(name))
	return strings.Trim(notInSlug.ReplaceAllString(plain, "-"), "-")
}

// SetState returns the path, below the user's home, of the local state that upstream's CLI keeps for a set's resource.
func SetState(env, component, name string) string {
	return path.Join(".planton/setdeploy", cmp.Or(Slug(env), "default"), Slug(component), Slug(name),
		"terraform.tfstate")
}
