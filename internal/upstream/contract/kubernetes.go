package contract

import (
	"slices"
	"strings"
)

// shortGroups are the API groups of Kubernetes that are older than its use of domains.
var shortGroups = []string{"apps", "autoscaling", "batch", "extensions", "policy"}

// IsKubernetes reports whether an apiVersion is one of Kubernetes' own.
func IsKubernetes(apiVersion string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	return apiVersion == "v1" || slices.Contains(shortGroups, group) || strings.HasSuffix(group, ".k8s.io")
}
