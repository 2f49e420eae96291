package tfmodule_test

import (
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

var (
	linux  = platform.Platform{OS: "linux", Arch: "amd64"}
	darwin = platform.Platform{OS: "darwin", Arch: "arm64"}
)

func constrained(constraint string) texts {
	return texts{"main.tf": requiring(fmt.Sprintf(`db = { source = "acme/db", version = %q }`, constraint))}
}

func offering(numbers ...string) []tofudist.Version {
	var offered []tofudist.Version
	for _, number := range numbers {
		offered = append(offered, tofudist.Version{Number: number, Platforms: []platform.Platform{linux}})
	}
	return offered
}

var onOffer = []string{"2.10.0", "1.9.0", "2.1.0", "2.1.7", "3.0.0", "2.11.0-rc1", "4.0.0-beta"}

var choices = []struct{ written, normal, chosen string }{
	{">= 1", ">= 1.0.0", "3.0.0"},
	{"~> 2", "~> 2.0", "2.10.0"},
	{"~>2.1", "~> 2.1", "2.10.0"},
	{"~> 2.1.0", "~> 2.1.0", "2.1.7"},
	{"= 2.1", "2.1.0", "2.1.0"},
	{"!= 2.10.0, < 3, >= 2.0, >= 2.0.0, ~> 2.0", ">= 2.0.0, ~> 2.0, != 2.10.0, < 3.0.0", "2.1.7"},
	{"2.11.0-rc1", "2.11.0-rc1", "2.11.0-rc1"},
	{">= 2.11.0-rc1", ">= 2.11.0-rc1", "3.0.0"},
}

func TestTheNewestVersionThatFitsIsChosen(t *testing.T) {
	for _, c := range choices {
		need := read(t, constrained(c.written)).Providers[0]
		tk.Equal(t, c.written+" in a lock", need.Constraint, c.normal)
		tk.Equal(t, c.written, tk.Must(need.Choose(offering(onOffer...), linux)), c.chosen)
	}
}

func TestWhatIsNoVersionIsNeverAllowed(t *testing.T) {
	for _, version := range []string{"", "v1.0.0", "1.0", "99999999999999999999.0.0", "1.0.0-rc1"} {
		tk.Equal(t, version, tfmodule.Requirement{}.Allows(version), false)
	}
}

func TestWhenNothingFits(t *testing.T) {
	_, err := tfmodule.Requirement{Constraint: "~> 9.0"}.Choose(offering(onOffer...))
	tk.Is(t, err, artifact.ErrAbsent, `"~> 9.0"`, "from 1.9.0 to 4.0.0-beta")
	_, err = tfmodule.Requirement{}.Choose(nil)
	tk.Is(t, err, artifact.ErrAbsent, "is on offer")
	_, err = tfmodule.Requirement{}.Choose(offering("1.0.0-rc1"))
	tk.Is(t, err, artifact.ErrAbsent, "only pre-releases")
	_, err = tfmodule.Requirement{Locked: "2.2.0"}.Choose(offering(onOffer...))
	tk.Is(t, err, artifact.ErrAbsent, ".terraform.lock.hcl", "2.2.0")
	_, err = tfmodule.Requirement{Locked: "1.9.0", Constraint: "~> 2.0"}.Choose(offering(onOffer...))
	tk.Is(t, err, fault.ErrInvalid, "1.9.0", "does not allow")
}

func TestAMissingPlatformDoesNotChangeTheVersion(t *testing.T) {
	offered := offering("1.0.0", "2.0.0")
	offered[0].Platforms = append(offered[0].Platforms, darwin)
	_, err := tfmodule.Requirement{}.Choose(offered, linux, darwin)
	tk.Is(t, err, artifact.ErrAbsent, "2.0.0 is not published for darwin/arm64, only for linux/amd64")
}

func lockedBy(host string, hashes string) texts {
	files := constrained("~> 2.0")
	files[tfmodule.LockFile] = fmt.Sprintf(`provider "%s/acme/db" {
		version = "2.1.0"
		hashes  = [%s]
	}`, host, hashes)
	return files
}

func TestTheModulesLockFixesVersionAndBytes(t *testing.T) {
	zip, other := verify.Bytes([]byte("zip")).Digest, verify.Bytes([]byte("other")).Digest
	need := read(t, lockedBy(tofudist.TofuRegistry, `"h1:files=", "zh:`+zip.Hex()+`"`)).Providers[0]
	tk.Equal(t, "chosen", tk.Must(need.Choose(offering(onOffer...))), "2.1.0")
	tk.Equal(t, "a newer one is allowed", need.Allows("2.1.7"), false)
	tk.OK(t, need.CheckHashes("h1:files=", other))
	tk.OK(t, need.CheckHashes("h1:other=", zip))
	tk.Is(t, need.CheckHashes("h1:other=", other), artifact.ErrCorrupt, "acme/db 2.1.0", "matches no hash")
}

func TestHashesThatSayNothingOfThesePackages(t *testing.T) {
	for what, files := range map[string]texts{
		"the other registry's": lockedBy(tofudist.TerraformRegistry, `"h1:files="`),
		"an unknown scheme":    lockedBy(tofudist.TofuRegistry, `"h9:files="`),
	} {
		need := read(t, files).Providers[0]
		tk.Equal(t, what, need.Locked, "2.1.0")
		tk.OK(t, need.CheckHashes("h1:other=", verify.Bytes(nil).Digest))
	}
	tk.Equal(t, "a third registry's version", read(t, lockedBy("tf.example.com", "")).Providers[0].Locked, "")
}
