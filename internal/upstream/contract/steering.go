package contract

import "strings"

// Place is the part of a manifest's metadata that holds its steering keys.
type Place string

// The places.
const (
	Labels      Place = "labels"
	Annotations Place = "annotations"
	// Either reads both, which must then agree.
	Either Place = "labels or annotations"
)

// Key is a setting by which a manifest steers its own deploy.
type Key struct {
	prefix, name string
	// neverLabel marks a key that came after the move to annotations.
	neverLabel bool
}

// The keys.
var (
	Provisioner  = Key{name: "provisioner"}
	StackFQDN    = Key{prefix: "pulumi.", name: "stack.fqdn"}
	Organization = Key{prefix: "pulumi.", name: "organization"}
	Project      = Key{prefix: "pulumi.", name: "project"}
	StackName    = Key{prefix: "pulumi.", name: "stack.name"}
	BackendURL   = Key{prefix: "pulumi.", name: "backend.url", neverLabel: true}
	KubeContext  = Key{prefix: "kubernetes.", name: "context"}
)

// Keys are all of them, but for those of [StateKey].
var Keys = []Key{Provisioner, StackFQDN, Organization, Project, StackName, BackendURL, KubeContext}

// StateField is one of the things that together say where a Terraform module's state is.
type StateField string

// The fields. StateObject is the earlier name of StatePath, and at first began with the bucket.
const (
	StateType     StateField = "type"
	StateBucket   StateField = "bucket"
	StatePath     StateField = "key"
	StateRegion   StateField = "region"
	StateEndpoint StateField = "endpoint"
	StateObject   StateField = "object"
)

// StateFields are all of them.
var StateFields = []StateField{StateType, StateBucket, StatePath, StateRegion, StateEndpoint, StateObject}

// StateKey returns the key by which a manifest gives a field to tofu or terraform.
func StateKey(tool Tool, field StateField) Key {
	return Key{prefix: string(tool) + ".", name: "backend." + string(field)}
}

// In returns the key as it is written in a domain.
func (k Key) In(domain string) string { return k.prefix + domain + "/" + k.name }

// ReadFrom reports whether a release that steers by one place obeys the key when it is written in another.
func (k Key) ReadFrom(written, steering Place) bool {
	if written == Labels && k.neverLabel {
		return false
	}
	return steering == Either || steering == written
}

// IsPlatformReference reports whether a value is one that upstream's hosted platform would replace.
func IsPlatformReference(value string) bool {
	return strings.HasPrefix(value, "$secret/") || strings.HasPrefix(value, "$var/")
}
