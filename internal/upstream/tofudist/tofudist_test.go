package tofudist_test

import (
	"archive/zip"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

var linux = platform.Platform{OS: "linux", Arch: "amd64"}

func TestAnAddressIsCompletedAndSurvivesItsName(t *testing.T) {
	for address, want := range map[string]string{
		"aws":                           "registry.opentofu.org/hashicorp/aws",
		"Snowflake-Labs/snowflake":      "registry.opentofu.org/snowflake-labs/snowflake",
		"tf.example.com:8443/acme/a-b":  "tf.example.com:8443/acme/a-b",
		"tf.example.com:443/acme/thing": "tf.example.com/acme/thing",
	} {
		provider := tk.Must(tofudist.ParseProvider(address, tofudist.TofuRegistry))
		tk.Equal(t, address, provider.String(), want)
		zip := tofudist.Package{Provider: provider, Version: "1.2.3-rc.1", Platform: linux}
		back, _ := tofudist.PackageOf(tk.Must(zip.Name()))
		tk.Equal(t, "the package of its name", back, zip)
	}
}

func TestWhatIsNoAddress(t *testing.T) {
	for _, address := range []string{"", "a/b/c/d", "../x", "a.b/c", "localhost/a/b", "a.b/-/c", "a.b/c/d.e", "a b"} {
		if p, err := tofudist.ParseProvider(address, tofudist.TofuRegistry); err == nil {
			t.Errorf("%q was read as %s", address, p)
		}
	}
}

func TestWhatIsNoPackage(t *testing.T) {
	for _, name := range []string{
		"hashicorp/terraform.js/1.0.0/terraform-provider-js_1.0.0_linux_amd64.zip",
		"a.b/c.d/v1.0.0/terraform-provider-d_v1.0.0_linux_amd64.zip",
		"a.b/c.d/1.0/terraform-provider-d_1.0_linux_amd64.zip",
		"a.b/c.d/1.0.0/terraform-provider-d_1.0.1_linux_amd64.zip",
		"a.b/c.d/1.0.0/linux_amd64.zip",
	} {
		if p, ok := tofudist.PackageOf(tk.Must(artifact.ParseName(name))); ok {
			t.Errorf("%s was read as %v", name, p)
		}
	}
}

func TestFilesHashIsGosDirectoryHash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "provider.zip")
	file := tk.Must(os.Create(path))
	archive := zip.NewWriter(file)
	for name, text := range map[string]string{"program": "x", "docs/a.md": "y", "docs.txt": "", "LICENSE": "z"} {
		tk.Must(tk.Must(archive.Create(name)).Write([]byte(text)))
	}
	tk.OK(t, archive.Close())
	tk.OK(t, file.Close())

	files := tk.Must(unpack.DescribeFile(path, tk.Must(verify.File(path)).Digest))
	tk.Equal(t, "h1", tofudist.FilesHash(files), tk.Must(dirhash.HashZip(path, dirhash.Hash1)))
}

func TestCLINames(t *testing.T) {
	archive, checksums, err := tofudist.CLINames("1.11.5", linux)
	tk.OK(t, err)
	tk.Equal(t, "archive", archive.String(), "opentofu/opentofu/v1.11.5/tofu_1.11.5_linux_amd64.tar.gz")
	tk.Equal(t, "checksums", checksums.Asset(), "tofu_1.11.5_SHA256SUMS")
}
