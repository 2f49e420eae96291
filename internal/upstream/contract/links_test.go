package contract_test

import (
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

func TestSlug(t *testing.T) {
	for name, want := range map[string]string{
		"web": "web", "My  VPC (prod)": "my-vpc-prod", "Café_été": "cafe-ete", "a.b": "a-b", "日本": "",
	} {
		tk.Equal(t, name, contract.Slug(name), want)
	}
}
