package fakehub

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"debug/buildinfo"
	"io"
	"io/fs"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func gunzip(data []byte) io.Reader { return tk.Must(gzip.NewReader(bytes.NewReader(data))) }

func TestGzipIsReadByTheStandardLibrary(t *testing.T) {
	tk.Equal(t, "the content", string(tk.Must(io.ReadAll(gunzip(Gzip([]byte("text")))))), "text")
}

func TestAPluginArchiveHoldsOneExecutableUnderPulumisName(t *testing.T) {
	archive := tar.NewReader(gunzip(PluginArchive(ExamplePlugin, []byte("provider"))))
	header := tk.Must(archive.Next())
	tk.Equal(t, "the name", header.Name, "pulumi-resource-files"+platform.Host().Exe())
	tk.Equal(t, "the mode", header.Mode, 0o755)
	tk.Equal(t, "the content", string(tk.Must(io.ReadAll(archive))), "provider")
	_, err := archive.Next()
	tk.Is(t, err, io.EOF)
}

func TestTheSameFilesGiveTheSameArchive(t *testing.T) {
	files := map[string][]byte{"a": nil, "b": nil, "c": nil, "d": nil, "e": nil, "f": nil}
	for range 5 {
		tk.Equal(t, "the tar", sum(string(TarGz(files))), sum(string(TarGz(files))))
		tk.Equal(t, "the zip", sum(string(Zip(files))), sum(string(Zip(files))))
	}
}

func TestACatalogBundleListsItsDescriptors(t *testing.T) {
	data := CatalogBundle("v1", []byte("descriptors"))
	bundle := tk.Must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
	tk.Equal(t, "the descriptors", string(tk.Must(fs.ReadFile(bundle, "descriptors.binpb"))), "descriptors")
	manifest := string(tk.Must(fs.ReadFile(bundle, "manifest.yaml")))
	tk.Contains(t, manifest, "descriptors.binpb: "+sum("descriptors"), "releaseTag: v1\n")
}

func TestComponentsAndPluginsAreWhereTheirUsersLook(t *testing.T) {
	h := newHub(t)
	on := platform.Host()
	tk.Equal(t, "a component", h.PutComponent("v1", "a", nil).String(),
		"plantonhq/project-planton/v1/pulumi-a_"+on.OS+"_"+on.Arch+on.Exe()+".gz")
	tk.Equal(t, "a plugin", h.PutPlugin(ExamplePlugin, nil).String(),
		"pulumi/pulumi-files/v1.0.0/pulumi-resource-files-v1.0.0-"+on.OS+"-"+on.Arch+".tar.gz")
}

func TestAGoProgramHasBuildInformation(t *testing.T) {
	program := append(GoProgram("example.com/main", "example.com/lib@v1.2.3"), "anything after it"...)
	info, err := buildinfo.Read(bytes.NewReader(program))
	tk.OK(t, err)
	tk.Equal(t, "Go", info.GoVersion, "go1.26.0")
	tk.Equal(t, "the main module", info.Main.Path, "example.com/main")
	tk.Equal(t, "dependencies", len(info.Deps), 1)
	tk.Equal(t, "the dependency", info.Deps[0].Path+"@"+info.Deps[0].Version, "example.com/lib@v1.2.3")
}
