package lockfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func frozenTofu() string {
	return string(tk.Must(os.ReadFile("../../../testdata/v2/tofu.lock")))
}

func TestALockOfModulesIsWrittenAsItIsRead(t *testing.T) {
	l := tk.Must(readText(t, frozenTofu()))
	tk.Equal(t, "the text", written(t, l), frozenTofu())
	tk.OK(t, l.Covers("linux/amd64"))
	tk.Is(t, l.Covers("darwin/arm64"), artifact.ErrRefused, "planton lock --platform darwin/arm64")

	random := tk.Must(tofudist.ParseProvider("random", tofudist.TofuRegistry))
	module, _ := l.Program(contract.Terraform, "plantonhq/planton", "widget")
	version, _ := module.Needed(random)
	tk.Equal(t, "the version that the module needs", version, "3.10.0")
	_, hasOther := l.Provider(random, "3.9.0")
	tk.Equal(t, "a second version is pinned", hasOther, true)
}

func TestAnEditedLockOfModulesIsRefused(t *testing.T) {
	for _, c := range []struct{ old, edited, want string }{
		{"        tag: 3.10.0", "        tag: 3.11.0", "which has no entry"},
		{"tools: [tofu]", "tools: [pulumi]", "must be tofu, terraform or both"},
		{"asset: terraform-widget.zip", "asset: terraform-other.zip", "is not the asset"},
		{"asset: descriptors-widget.binpb", "asset: descriptors-other.binpb", "is not the asset"},
		{"3.9.0_linux_amd64", "3.9.0_linux_arm64", "is not the asset"},
		{"source: opentofu/opentofu", "source: someone/else", "is not the asset"},
	} {
		_, err := readText(t, strings.Replace(frozenTofu(), c.old, c.edited, 1))
		tk.Is(t, err, fault.ErrInvalid, c.want)
	}
}

func TestTheFirstFormatDropsNoModuleInSilence(t *testing.T) {
	l := tk.Must(readText(t, frozenTofu()))
	l.Format = FirstFormat
	tk.Is(t, l.Write(filepath.Join(t.TempDir(), FileName)), fault.ErrInvalid, "cannot pin a Terraform module")
}
