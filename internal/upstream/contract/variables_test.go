package contract_test

import (
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestSteeringKeysAreToldFromLabels(t *testing.T) {
	for key, want := range map[string]bool{
		"planton.dev/provisioner":         true,
		"tofu.openmcf.org/backend.bucket": true,
		"pulumi.acme.example/project":     true,
		"acme.example/project":            false,
		"notplanton.dev/team":             false,
		"planton.dev":                     false,
		"provisioner":                     false,
	} {
		tk.Equal(t, key, contract.IsSteering(key), want)
	}
}
