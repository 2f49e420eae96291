package helmchart

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
)

// This file has the objects that a template is given. Templates call their methods by Helm's names.

// topValues is .Values.
type topValues table

func (v topValues) AsMap() table { return v }

func (v topValues) YAML() string { return toYAML(v) + "\n" }

// files is .Files: contents by their paths.
type files map[string][]byte

func (f files) Get(name string) string { return string(f[name]) }

func (f files) GetBytes(name string) []byte { return append([]byte{}, f[name]...) }

func (f files) Lines(name string) []string {
	if len(f[name]) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

// Glob takes a malformed pattern to match everything, as Helm does.
func (f files) Glob(pattern string) files {
	matcher, err := glob.Compile(pattern, '/')
	if err != nil {
		return f
	}
	matching := files{}
	for name, content := range f {
		if matcher.Match(name) {
			matching[name] = content
		}
	}
	return matching
}

func (f files) AsConfig() string {
	return f.asData(func(content []byte) string { return string(content) })
}

func (f files) AsSecrets() string { return f.asData(base64.StdEncoding.EncodeToString) }

func (f files) asData(encode func([]byte) string) string {
	data := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		data[path.Base(name)] = encode(f[name])
	}
	return toYAML(data)
}

// capabilities is .Capabilities.
type capabilities struct {
	KubeVersion kubeVersion
	APIVersions apiVersions
	HelmVersion helmVersion
}

type kubeVersion struct{ Version, Major, Minor string }

func (v kubeVersion) String() string { return v.Version }

func (v kubeVersion) GitVersion() string { return v.Version }

// helmVersion has Helm's first four fields in their order, since charts match patterns against how it prints.
type helmVersion struct{ Version, GitCommit, GitTreeState, GoVersion string }

type apiVersions []string

func (v apiVersions) Has(version string) bool { return slices.Contains(v, version) }

// defaultCapabilities are those that Helm 4.2 assumes with no cluster.
func defaultCapabilities() *capabilities {
	return &capabilities{
		KubeVersion: kubeVersion{Version: "v1.36.0", Major: "1", Minor: "36"},
		HelmVersion: helmVersion{Version: "v4.2.0"},
		APIVersions: strings.Fields(`v1
			admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 admissionregistration.k8s.io/v1beta1
			apiextensions.k8s.io/v1 apiextensions.k8s.io/v1beta1
			apps/v1 apps/v1beta1 apps/v1beta2
			authentication.k8s.io/v1 authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1
			authorization.k8s.io/v1 authorization.k8s.io/v1beta1
			autoscaling/v1 autoscaling/v2
			batch/v1 batch/v1beta1
			certificates.k8s.io/v1 certificates.k8s.io/v1alpha1 certificates.k8s.io/v1beta1
			coordination.k8s.io/v1 coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1
			discovery.k8s.io/v1 discovery.k8s.io/v1beta1
			events.k8s.io/v1 events.k8s.io/v1beta1
			extensions/v1beta1
			flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1
			flowcontrol.apiserver.k8s.io/v1beta2 flowcontrol.apiserver.k8s.io/v1beta3
			internal.apiserver.k8s.io/v1alpha1
			networking.k8s.io/v1 networking.k8s.io/v1beta1
			node.k8s.io/v1 node.k8s.io/v1alpha1 node.k8s.io/v1beta1
			policy/v1 policy/v1beta1
			rbac.authorization.k8s.io/v1 rbac.authorization.k8s.io/v1alpha1 rbac.authorization.k8s.io/v1beta1
			resource.k8s.io/v1 resource.k8s.io/v1alpha3 resource.k8s.io/v1beta1 resource.k8s.io/v1beta2
			scheduling.k8s.io/v1 scheduling.k8s.io/v1alpha2 scheduling.k8s.io/v1beta1
			storage.k8s.io/v1 storage.k8s.io/v1alpha1 storage.k8s.io/v1beta1
			storagemigration.k8s.io/v1beta1`),
	}
}
