package script

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

func (s *session) name(text string) artifact.Name {
	name, err := artifact.ParseName(text)
	s.ts.Check(err)
	return name
}

// githubAsset publishes a file as it is, under OWNER/REPO/TAG/ASSET.
func (s *session) githubAsset(args []string) { s.world.github.Put(s.name(args[0]), s.read(args[1])) }

// githubComponent publishes a file, gzipped, as a component of plantonhq/project-planton.
func (s *session) githubComponent(args []string) {
	on := platform.Host()
	if len(args) > 3 {
		parsed, err := platform.Parse(args[3])
		s.ts.Check(err)
		on = parsed
	}
	name := fmt.Sprintf("plantonhq/project-planton/%s/pulumi-%s_%s_%s%s.gz", args[0], args[1], on.OS, on.Arch, on.Exe())
	s.world.github.Put(s.name(name), fakehub.Gzip(s.read(args[2])))
}

// githubPlugin publishes a file as the archive of KIND-NAME-vVERSION.
func (s *session) githubPlugin(args []string) {
	plugin, ok := pulumidist.ParsePlugin(args[0])
	if !ok {
		s.ts.Fatalf("%q is not KIND-NAME-vVERSION", args[0])
	}
	if len(args) > 2 {
		plugin.Server = args[2]
	}
	s.world.github.PutPlugin(plugin, s.read(args[1]))
}

// githubPulumi publishes a Pulumi CLI that installs, but cannot run.
func (s *session) githubPulumi(args []string) {
	name, checksums, err := pulumidist.CLINames(args[0], platform.Host())
	s.ts.Check(err)
	archive := fakehub.TarGz(map[string][]byte{"pulumi/pulumi": []byte("the CLI " + args[0])})
	s.world.github.Put(name, archive)
	s.world.github.Put(checksums, fmt.Appendf(nil, "%s  %s\n", verify.Bytes(archive).Digest.Hex(), name.Asset()))
}

// githubDownloads checks how often an asset has been downloaded.
func (s *session) githubDownloads(args []string) {
	got := s.world.github.Downloads(s.name(args[0]))
	if want := s.number(args[1]); got != want {
		s.ts.Fatalf("downloads: got %d, want %d", got, want)
	}
}

// hostFile uploads a file as it is.
func (s *session) hostFile(args []string) { s.world.host.Put(args[0], s.read(args[1])) }

// hostComponent adds a file, gzipped, to a release, which it finishes and announces.
func (s *session) hostComponent(args []string) {
	s.world.host.PublishComponent(args[0], args[1], fakehub.Gzip(s.read(args[2])))
}

// hostModule uploads a Terraform module, and leaves its release unfinished.
func (s *session) hostModule(args []string) {
	files := map[string][]byte{"main.tf": nil}
	for _, name := range args[2:] {
		files[filepath.Base(name)] = s.read(name)
	}
	s.world.host.PutModule(args[0], args[1], fakehub.Zip(files))
}

// hostCatalog uploads a release's descriptors, with a comment on the kind LocalSite.
func (s *session) hostCatalog(args []string) {
	bundle := fakehub.CatalogBundle(args[0], generation.Described(args[1]))
	s.world.host.Put("/releases/"+args[0]+"/content/catalog-bundle.zip", bundle)
}

func (s *session) hostFinish(args []string)   { s.world.host.Finish(args[0], args[1]) }
func (s *session) hostAnnounce(args []string) { s.world.host.Announce(args[0]) }

// hostFails makes every answer a status. 0 ends that.
func (s *session) hostFails(args []string) { s.world.host.Fail(s.number(args[0])) }

// hostBinaries checks how many binaries have been asked for since it last did.
func (s *session) hostBinaries(args []string) {
	var binaries []string
	for _, path := range s.world.host.Requests() {
		if strings.HasSuffix(path, ".gz") {
			binaries = append(binaries, path)
		}
	}
	if want := s.number(args[0]); len(binaries) != want {
		s.ts.Fatalf("binaries asked for: got %q, want %d", binaries, want)
	}
}
