package source

import (
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func vendorWith(c Credential) Source {
	return Source{Name: "acme/x", Origins: []string{"https://vendor.example:8443/{asset}"},
		Credentials: []Credential{c}}
}

func TestACredentialThatCannotWorkIsAnError(t *testing.T) {
	for c, want := range map[Credential]string{
		{Host: "vendor.example", Env: "A"}:                       "vendor.example:8443",
		{Host: "vendor.example:8443", Env: "$A"}:                 "with no $",
		{Host: "vendor.example:8443", Env: "s3cr3t-x"}:           "name of the variable",
		{Host: "vendor.example:8443", Env: "A", Username: "a:b"}: "colon",
	} {
		err := vendorWith(c).Validate()
		tk.Contains(t, err.Error(), want)
		tk.Equal(t, "the secret is shown", strings.Contains(err.Error(), "s3cr3t"), false)
	}
}

func TestACredentialThatIsNotSetIsAWarning(t *testing.T) {
	s := vendorWith(Credential{Host: "vendor.example:8443", Env: "VENDOR_SECRET"})
	t.Setenv("VENDOR_SECRET", "")
	tk.Contains(t, strings.Join(s.CredentialDoubts(), "\n"), "is not set")
	t.Setenv("VENDOR_SECRET", "x")
	tk.Equal(t, "warnings", len(s.CredentialDoubts()), 0)
}
