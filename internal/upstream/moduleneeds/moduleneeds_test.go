package moduleneeds_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/moduleneeds"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// registry has only the random provider.
type registry struct{ asked int }

func (r *registry) list(_ context.Context, provider tofudist.Provider) ([]tofudist.Version, error) {
	r.asked++
	if provider.Type != "random" {
		return nil, fault.Absent("there is no such provider")
	}
	platforms := []platform.Platform{{OS: "linux", Arch: "arm64"}, {OS: "solaris", Arch: "amd64"}}
	return []tofudist.Version{{Number: "1.0.0", Platforms: platforms}, {Number: "2.0.0", Platforms: platforms}}, nil
}

func providersOf(t *testing.T, chooser *moduleneeds.Chooser, zip []byte) (string, error) {
	module := artifact.Record{Name: tk.Name("acme/modules/v1/terraform-a.zip"), Content: verify.Bytes(zip)}
	names, failures := chooser.Providers(t.Context(), module, bytes.NewReader(zip))
	return fmt.Sprint(names), errors.Join(failures...)
}

func module(text string) []byte { return fakehub.Zip(map[string][]byte{"main.tf": []byte(text)}) }

func TestOneProviderThatIsMissingHidesNoOther(t *testing.T) {
	r := &registry{}
	chooser := moduleneeds.NewChooser(r.list, nil)
	for range 2 {
		names, err := providersOf(t, chooser, module("resource \"random_id\" \"a\" {}\nresource \"gone_id\" \"b\" {}"))
		tk.Equal(t, "zips", names,
			"[registry.opentofu.org/hashicorp.random/2.0.0/terraform-provider-random_2.0.0_linux_arm64.zip]")
		tk.Is(t, err, artifact.ErrAbsent, "terraform-a.zip needs registry.opentofu.org/hashicorp/gone")
	}
	tk.Equal(t, "lists", r.asked, 2)
}

func TestWhatCannotBeChosenIsNamed(t *testing.T) {
	chooser := moduleneeds.NewChooser(new(registry).list, []platform.Platform{{OS: "darwin", Arch: "arm64"}})
	_, err := providersOf(t, chooser, module(`resource "random_id" "a" {}`))
	tk.Is(t, err, artifact.ErrAbsent, "not published for darwin/arm64")
	_, err = providersOf(t, chooser, module("resource {"))
	tk.Is(t, err, fault.ErrInvalid, "terraform-a.zip", "main.tf:1")
	_, err = providersOf(t, chooser, []byte("no zip"))
	tk.Is(t, err, artifact.ErrCorrupt, "not a sound zip")
}
