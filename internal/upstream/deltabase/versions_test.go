package deltabase_test

import (
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

func provider(version string) artifact.Name {
	return tk.Name("acme/p/v" + version + "/provider_" + version + "_linux_amd64.zip")
}

func TestOnlyAnArchiveThatSaysItsVersionIsRenamed(t *testing.T) {
	for name, want := range map[artifact.Name]string{
		provider("1.2.0"):                     "provider_2.0.0_linux_amd64.zip",
		tk.Name("acme/p/v1.2.0/module.zip"):   "module.zip",
		tk.Name("acme/p/v1.2.0/a-1.2.0.gz"):   "a-1.2.0.gz",
		tk.Name("acme/p/v1.2.0/a-v1.2.0.tgz"): "a-v2.0.0.tgz",
	} {
		tk.Equal(t, name.String(), deltabase.AssetAt(name, "v2.0.0"), want)
	}
}

func TestOtherVersionsAreOfOneSourceAndPlatformAndTheNearestFirst(t *testing.T) {
	var held []artifact.Record
	for _, name := range []artifact.Name{
		provider("3.0.0"), provider("1.0.0"), provider("2.0.0"), provider("1.10.0"), {},
		tk.Name("other/p/v1.11.0/provider_1.11.0_linux_amd64.zip"),
		tk.Name("acme/p/v1.11.0/provider_1.11.0_linux_arm64.zip"),
	} {
		held = append(held, artifact.Record{Name: name})
	}
	var tags []string
	for _, r := range deltabase.OtherVersions(provider("2.0.0"), held) {
		tags = append(tags, r.Name.Tag())
	}
	tk.Equal(t, "the versions", fmt.Sprint(tags), "[v1.10.0 v1.0.0 v3.0.0]")
}

func TestACounterpartHasTheSameBytesOrTheSamePlace(t *testing.T) {
	file := func(path, text string) tree.Member {
		blob := verify.Bytes([]byte(text))
		return tree.Member{Path: path, Type: tree.File, Size: blob.Size, Digest: blob.Digest}
	}
	older := deltabase.Archive{
		Record: artifact.Record{Name: provider("1.0.0")},
		Tree: tree.Tree{Members: []tree.Member{
			file("COPYING", "terms"), file("LICENSE", "x"), file("p_v1.0.0", "old"),
		}},
	}
	for wanted, want := range map[tree.Member]string{
		file("LICENSE", "terms"): "COPYING", file("LICENSE", "y"): "LICENSE",
		file("p_v2.0.0", "new"): "p_v1.0.0", file("more", "z"): "",
	} {
		got, _ := deltabase.Counterpart(provider("2.0.0"), wanted, older)
		tk.Equal(t, "the counterpart of "+wanted.Path, got.Path, want)
	}
}
