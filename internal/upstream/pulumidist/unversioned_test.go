package pulumidist

import (
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/codec/gobin"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func TestAnSDKThatNamesNoReleaseIsReported(t *testing.T) {
	oci := gobin.Module{Path: "github.com/pulumi/pulumi-oci/sdk/v4", Version: "v4.0.0-20260214044446-b221312c8fd5"}
	replaced := gobin.Module{Path: "github.com/acme/pulumi-own/sdk", Version: "v0.0.0"}
	released := gobin.Module{Path: "github.com/pulumi/pulumi-random/sdk/v4", Version: "v4.16.7"}
	library := gobin.Module{Path: "example.com/library", Version: oci.Version}
	info := gobin.Info{Modules: []gobin.Module{oci, replaced, released, library}}

	want := []UnversionedSDK{{oci, "oci"}, {replaced, "own"}}
	tk.Equal(t, "with no rule", fmt.Sprint(Unversioned(info, nil)), fmt.Sprint(want))

	rules := []source.Rule{{Module: oci.Path, Name: "oci", Version: "4.1.0"}, {Module: replaced.Path, Exclude: true}}
	tk.Equal(t, "reported in spite of rules", len(Unversioned(info, rules)), 0)
	tk.Equal(t, "plugins", fmt.Sprint(Plugins(info, rules)), "[resource-oci-v4.1.0 resource-random-v4.16.7]")
}
