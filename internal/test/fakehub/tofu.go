package fakehub

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"sync"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func providerAt(address string) tofudist.Provider {
	provider, err := tofudist.ParseProvider(address, tofudist.TofuRegistry)
	if err != nil {
		panic(err)
	}
	return provider
}

// ProviderPackage names the zip of [HOST/]NAMESPACE/TYPE for this machine.
func ProviderPackage(address, version string) tofudist.Package {
	return tofudist.Package{Provider: providerAt(address), Version: version, Platform: platform.Host()}
}

func programName(p tofudist.Package) string {
	return "terraform-provider-" + p.Provider.Type + "_v" + p.Version + p.Platform.Exe()
}

// ProviderArchive zips a program beside a licence. As in many real zips, nothing has an executable's mode.
func ProviderArchive(p tofudist.Package, program []byte) Archive {
	name, err := p.Name()
	if err != nil {
		panic(err)
	}
	return NewArchive(name.String(), map[string][]byte{programName(p): program, "LICENSE": []byte("a licence\n")})
}

// Publish adds a provider that installs but cannot run, for some platforms or else this machine's.
// It returns the first one's archive.
func (r *Registry) Publish(address, version string, platforms ...platform.Platform) Archive {
	if len(platforms) == 0 {
		platforms = []platform.Platform{platform.Host()}
	}
	var archives []Archive
	for _, on := range platforms {
		p := tofudist.Package{Provider: providerAt(address), Version: version, Platform: on}
		archive := ProviderArchive(p, fmt.Appendf(nil, "%s %s for %s", p.Provider, version, on))
		r.Put(p, archive.Data)
		archives = append(archives, archive)
	}
	return archives[0]
}

// PublishFiles adds a provider whose zip holds these files, for this machine.
func (r *Registry) PublishFiles(address, version string, files map[string][]byte) artifact.Name {
	return r.Put(ProviderPackage(address, version), Zip(files))
}

// PublishBroken adds a provider whose zip is cut short, although its checksum and signature are right.
func (r *Registry) PublishBroken(address, version string) artifact.Name {
	p := ProviderPackage(address, version)
	whole := ProviderArchive(p, noise(3, 4000)).Data
	return r.Put(p, whole[:len(whole)/2])
}

// PublishProgram adds the real provider at path, for this machine. Its zip is made once, and is not compressed.
func (r *Registry) PublishProgram(address, version, path string) artifact.Name {
	p := ProviderPackage(address, version)
	zipped := packOnce(path+" "+programName(p), func() []byte { return storedZip(programName(p), readFile(path)) })
	return r.put(p, zipped.data, zipped.digest)
}

func storedZip(name string, program []byte) []byte {
	out := bytes.NewBuffer(make([]byte, 0, len(program)+1024))
	w := zip.NewWriter(out)
	header := &zip.FileHeader{Name: name, Method: zip.Store}
	header.SetMode(0o755)
	// Writes to memory do not fail.
	entry, _ := w.CreateHeader(header)
	_, _ = entry.Write(program)
	_ = w.Close()
	return out.Bytes()
}

// PutTofu publishes any bytes as the OpenTofu CLI, for some platforms or else this machine's.
// It returns the name of the first one's archive.
func (h *Hub) PutTofu(version string, program []byte, platforms ...platform.Platform) artifact.Name {
	if len(platforms) == 0 {
		platforms = []platform.Platform{platform.Host()}
	}
	var lines []byte
	for _, on := range platforms {
		name, _ := tofuNames(version, on)
		archive := NewArchive(name.String(), map[string][]byte{"tofu" + on.Exe(): program, "LICENSE": []byte("MPL\n")})
		h.Put(name, archive.Data)
		lines = fmt.Appendf(lines, "%s  %s\n", archive.Blob().Digest.Hex(), name.Asset())
	}
	first, checksums := tofuNames(version, platforms[0])
	h.Put(checksums, lines)
	return first
}

// PutTofuProgram publishes the real CLI at path, for this machine. Its archive is made once, and is not compressed.
func (h *Hub) PutTofuProgram(version, path string) artifact.Name {
	name, checksums := tofuNames(version, platform.Host())
	archive := packOnce(path, func() []byte { return storedTarGz(map[string][]byte{"tofu": readFile(path)}) })
	h.PutWithDigest(name, archive.data, archive.digest)
	h.Put(checksums, fmt.Appendf(nil, "%s  %s\n", archive.digest.Hex(), name.Asset()))
	return name
}

func tofuNames(version string, on platform.Platform) (archive, checksums artifact.Name) {
	archive, checksums, err := tofudist.CLINames(version, on)
	if err != nil {
		panic(err)
	}
	return archive, checksums
}

func readFile(path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		panic(err)
	}
	return data
}

type hashed struct {
	data   []byte
	digest artifact.Digest
}

var packings sync.Map // key → func() hashed

// packOnce spares a test binary from packing and hashing tens of megabytes again.
func packOnce(key string, pack func() []byte) hashed {
	once, _ := packings.LoadOrStore(key, sync.OnceValue(func() hashed {
		data := pack()
		return hashed{data: data, digest: verify.Bytes(data).Digest}
	}))
	return once.(func() hashed)()
}
