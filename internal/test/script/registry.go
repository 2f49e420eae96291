package script

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
)

// githubTofu publishes an OpenTofu CLI that installs, but cannot run.
func (s *session) githubTofu(args []string) {
	s.world.github.PutTofu(args[0], []byte("the CLI "+args[0]))
}

// registryProvider publishes a provider that installs, but cannot run.
func (s *session) registryProvider(args []string) {
	var platforms []platform.Platform
	for _, text := range args[2:] {
		on, err := platform.Parse(text)
		s.ts.Check(err)
		platforms = append(platforms, on)
	}
	s.world.registry.Publish(args[0], args[1], platforms...)
}

// registryBroken publishes a zip that is cut short, with the right checksum and signature.
func (s *session) registryBroken(args []string) { s.world.registry.PublishBroken(args[0], args[1]) }

// registryQuirk gives a provider a [fakehub.Quirk], such as wrong-signature. With none, it is sound again.
func (s *session) registryQuirk(args []string) {
	s.world.registry.SetQuirk(args[0], fakehub.Quirk(strings.Join(args[1:], "")))
}

// registryFails makes every answer a status. 0 ends that.
func (s *session) registryFails(args []string) { s.world.registry.Fail(s.number(args[0])) }

// registryRequests checks how many requests there have been since it, or registryZips, last did.
func (s *session) registryRequests(args []string) { s.wantCount(s.world.registry.Requests(), args[0]) }

// registryZips is registryRequests for zips alone.
func (s *session) registryZips(args []string) {
	isOther := func(path string) bool { return !strings.HasSuffix(path, ".zip") }
	s.wantCount(slices.DeleteFunc(s.world.registry.Requests(), isOther), args[0])
}

func (s *session) wantCount(paths []string, count string) {
	if want := s.number(count); len(paths) != want {
		s.ts.Fatalf("asked of the registry: got %q, want %d", paths, want)
	}
}
