package assetkind_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		asset, contentFile string
		kind               assetkind.Kind
	}{
		{"pulumi-x_linux_amd64.gz", "pulumi-x_linux_amd64", assetkind.Executable},
		{"pulumi-x_windows_amd64.exe.gz", "pulumi-x_windows_amd64.exe", assetkind.Executable},
		{"tar.gz", "tar", assetkind.Executable},
		{"plugin.tar.gz", "plugin.tar.gz", assetkind.Tarball},
		{"chart.tgz", "chart.tgz", assetkind.Tarball},
		{"terraform-x.zip", "terraform-x.zip", assetkind.Zip},
		{"checksums.txt", "checksums.txt", assetkind.File},
		{"LOUD.GZ", "LOUD.GZ", assetkind.File},
	} {
		name := tk.Name("a/b/v1/" + c.asset)
		tk.Equal(t, "the kind of "+c.asset, assetkind.Of(name), c.kind)
		tk.Equal(t, "the content's file of "+c.asset, assetkind.ContentFile(name), c.contentFile)
		tk.Equal(t, "what the public API says of "+c.asset, name.Compressed(), c.kind.Gzipped())
	}
}
