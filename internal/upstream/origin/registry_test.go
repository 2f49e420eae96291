package origin_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

var (
	onLinux  = platform.Platform{OS: "linux", Arch: "amd64"}
	onDarwin = platform.Platform{OS: "darwin", Arch: "arm64"}
	onBSD    = platform.Platform{OS: "freebsd", Arch: "386"}
)

// registrySite is origins whose every registry is one stand-in.
type registrySite struct {
	t        *testing.T
	registry *fakehub.Registry
	origins  *origin.Origins
	warnings tk.Log
}

func newRegistrySite(t *testing.T, others ...source.Registry) *registrySite {
	s := &registrySite{t: t, registry: fakehub.NewRegistry()}
	t.Cleanup(s.registry.Close)
	for i := range others {
		others[i].URL = s.registry.URL
	}
	transport := tk.Must(httpget.NewTransport(httpget.TLSFiles{}))
	t.Cleanup(transport.CloseIdleConnections)
	s.origins = origin.New(origin.Options{
		HTTP:       &httpget.Client{Transport: transport},
		Registries: tk.Must(source.NewRegistries(s.registry.URL, nil, others)),
		Warn:       func(message string) { fmt.Fprintln(&s.warnings, message) },
	})
	return s
}

func sourceOf(name artifact.Name) source.Source { return source.Source{Name: name.Source()} }

// fetch downloads a zip, and fails the test if that succeeds without a check of its digest.
func (s *registrySite) fetch(name artifact.Name) (*origin.Download, error) {
	d, err := s.origins.Open(s.t.Context(), origin.Want{Source: sourceOf(name), Name: name})
	if err != nil {
		return nil, err
	}
	defer d.Close()
	verified, err := d.Check(verify.Bytes(tk.Must(io.ReadAll(d))).Digest, artifact.Digest{})
	tk.Equal(s.t, "verified", verified, err == nil)
	return d, err
}

func (s *registrySite) requests() string { return strings.Join(s.registry.Requests(), " ") }

func TestAProviderPassesItsChecksOrIsNotTaken(t *testing.T) {
	for quirk, want := range map[fakehub.Quirk]struct {
		kind  error
		words string
	}{
		"":                     {},
		fakehub.NoKey:          {},
		fakehub.ExpiredKey:     {},
		fakehub.WrongChecksum:  {artifact.ErrCorrupt, "the publisher's SHA256SUMS does not"},
		fakehub.WrongSignature: {artifact.ErrCorrupt, "signature of registry.opentofu.org/acme/a 1.0.0 is not"},
		fakehub.OtherSigner:    {artifact.ErrCorrupt, "signature made by unknown entity"},
		fakehub.WrongBytes:     {artifact.ErrCorrupt, "but the origin lists"},
		fakehub.MissingZip:     {artifact.ErrUnavailable, "that is not there"},
	} {
		t.Run(string(quirk), func(t *testing.T) {
			s := newRegistrySite(t)
			name := s.registry.Publish("acme/a", "1.0.0").Name
			s.registry.SetQuirk("acme/a", quirk)
			_, err := s.fetch(name)
			tk.Equal(t, "a warning", strings.Contains(s.warnings.String(), "expired"), quirk == fakehub.ExpiredKey)
			if want.kind == nil {
				tk.OK(t, err)
				return
			}
			tk.Is(t, err, want.kind, want.words)
		})
	}
}

func TestNoZipIsAskedForUnderAWrongSignature(t *testing.T) {
	s := newRegistrySite(t)
	name := s.registry.Publish("acme/a", "1.0.0").Name
	s.registry.SetQuirk("acme/a", fakehub.WrongSignature)
	_, err := s.fetch(name)
	tk.Is(t, err, artifact.ErrCorrupt)
	_, err = s.origins.List(t.Context(), sourceOf(name), "1.0.0")
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.Lacks(t, s.requests(), ".zip")
}

func TestOnlyOpenTofusRegistryMayLackAKeyUnlessTheOperatorSaysSo(t *testing.T) {
	s := newRegistrySite(t,
		source.Registry{Host: "strict.invalid"}, source.Registry{Host: "lax.invalid", AllowUnsigned: true})
	s.registry.SetQuirk("acme/a", fakehub.NoKey)
	_, err := s.fetch(s.registry.Publish("strict.invalid/acme/a", "1.0.0").Name)
	tk.Is(t, err, artifact.ErrCorrupt, "set allow-unsigned for strict.invalid")
	_, err = s.fetch(s.registry.Publish("lax.invalid/acme/a", "1.0.0").Name)
	tk.OK(t, err)
}

func TestARegistryTellsAbsenceFromAnOutage(t *testing.T) {
	s := newRegistrySite(t)
	name := s.registry.Publish("acme/a", "1.0.0", onLinux).Name
	other := fakehub.ProviderPackage("acme/a", "1.0.0")
	other.Platform = onDarwin

	s.registry.Fail(http.StatusNotFound)
	_, err := s.fetch(name)
	tk.Is(t, err, artifact.ErrUnavailable, "is not a provider registry")
	s.registry.Fail(0)

	_, err = s.fetch(tk.Must(other.Name()))
	tk.Is(t, err, artifact.ErrAbsent, "acme/a has no version 1.0.0 for darwin/arm64")
	_, err = s.fetch(tk.Name(name.Source() + "/1.0.0/other.zip"))
	tk.Is(t, err, artifact.ErrAbsent)
	_, err = s.origins.List(t.Context(), sourceOf(name), "2.0.0")
	tk.Is(t, err, artifact.ErrAbsent, "has no version 2.0.0")

	s.registry.Fail(http.StatusForbidden)
	_, err = s.fetch(name)
	tk.Is(t, err, artifact.ErrUnavailable, "token-env")
}

func TestOneSignedFileGivesEveryPlatformsDigest(t *testing.T) {
	s := newRegistrySite(t)
	linux := s.registry.Publish("acme/a", "1.0.0", onLinux, onDarwin, onBSD)
	listing := tk.Must(s.origins.List(t.Context(), sourceOf(linux.Name), "1.0.0"))
	tk.Equal(t, "assets", len(listing.Assets), 3)
	tk.Equal(t, "the last", listing.Assets[2], origin.Asset{Name: linux.Name.Asset(), Digest: linux.Blob().Digest})
	tk.Equal(t, "descriptions asked for", strings.Count(s.requests(), "/download/"), 1)
}

func TestAProvidersLatestIsItsNewestFullVersion(t *testing.T) {
	s := newRegistrySite(t)
	src := sourceOf(s.registry.Publish("acme/a", "1.10.0").Name)
	s.registry.Publish("acme/a", "2.0.0-rc1")
	s.registry.Publish("acme/a", "1.9.0")
	tk.Equal(t, "latest", tk.Must(s.origins.Latest(t.Context(), src, contract.Pulumi)), "1.10.0")
}

func TestARegistrysTokenGoesToItAlone(t *testing.T) {
	t.Setenv("ACME_TOKEN", "secret")
	s := newRegistrySite(t, source.Registry{Host: "acme.invalid", TokenEnv: "ACME_TOKEN"})
	s.registry.RequireToken("secret")
	d, err := s.fetch(s.registry.Publish("acme.invalid/acme/a", "1.0.0").Name)
	tk.OK(t, err)
	tk.Equal(t, "private", d.Private, true)
	tk.Equal(t, "the host of the files saw it", s.registry.SawStrayToken(), false)

	_, err = s.fetch(s.registry.Publish("acme/a", "1.0.0").Name)
	tk.Is(t, err, artifact.ErrUnavailable, "401")
}

func TestARegistryCannotPointToAHostThatIsNotListed(t *testing.T) {
	for listed, words := range map[string]string{
		"other.invalid": "which is not listed",
		"*host":         "internal address",
		"localhost":     "",
	} {
		s := newRegistrySite(t, source.Registry{Host: "acme.invalid", RedirectHosts: []string{listed}})
		s.registry.PointTo(strings.Replace(s.registry.FilesURL(), "127.0.0.1", "localhost", 1))
		_, err := s.fetch(s.registry.Publish("acme.invalid/acme/a", "1.0.0").Name)
		if words == "" {
			tk.OK(t, err)
			continue
		}
		tk.Is(t, err, artifact.ErrUnavailable, words)
		tk.Lacks(t, s.requests(), "SHA256SUMS", ".zip")
	}
}

// The tests below have no network, so that a check which fails reaches nothing.

func openOn(t *testing.T, s *site, address string) error {
	origins := origin.New(origin.Options{
		HTTP:          &httpget.Client{Transport: s},
		Registries:    tk.Must(source.NewRegistries("https://tofu.invalid", nil, nil)),
		RedirectHosts: []string{"releases.hashicorp.com"},
	})
	zip := fakehub.ProviderPackage(address, "1.0.0")
	zip.Platform = onLinux
	name := tk.Must(zip.Name())
	_, err := origins.Open(t.Context(), origin.Want{Source: sourceOf(name), Name: name})
	return err
}

func TestARegistryThatIsNotListedIsNotAsked(t *testing.T) {
	s := &site{}
	tk.Is(t, openOn(t, s, "chosen.invalid:8443/acme/a"), artifact.ErrRefused, "--registry chosen.invalid:8443")
	tk.Equal(t, "requests", len(s.asked), 0)
}

func TestWhatARegistrySaysIsNotTakenOnTrust(t *testing.T) {
	const hashicorps = "https://releases.hashicorp.com/a"
	const usual = `{"providers.v1":"/p/"}`
	answer := func(os, files string) string {
		const format = `{"os":%q,"arch":"amd64","filename":"a.zip","shasum":%q,"download_url":%q,"shasums_url":%[3]q}`
		return fmt.Sprintf(format, os, verify.Bytes(nil).Digest.Hex(), files)
	}
	for words, c := range map[string]struct {
		discovery, answer string
		kind              error
	}{
		"is not a provider registry":       {`{"modules.v1":"/m/"}`, "", artifact.ErrUnavailable},
		"which is not listed":              {`{"providers.v1":"https://other.invalid/"}`, "", artifact.ErrUnavailable},
		"expected JSON":                    {usual, "<html>", artifact.ErrUnavailable},
		"other than a zip for linux/amd64": {usual, answer("darwin", "/a"), artifact.ErrUnavailable},
		"from https to http":               {usual, answer("linux", "http://tofu.invalid/a"), artifact.ErrUnavailable},
		"check registry-url":               {usual, answer("linux", hashicorps), artifact.ErrCorrupt},
	} {
		s := &site{pages: map[string]string{
			"https://tofu.invalid/.well-known/terraform.json":          c.discovery,
			"https://tofu.invalid/p/acme/a/1.0.0/download/linux/amd64": c.answer,
		}}
		tk.Is(t, openOn(t, s, "acme/a"), c.kind, words)
		for _, r := range s.asked {
			tk.Equal(t, "what was asked", r.URL.Scheme+"://"+r.URL.Host, "https://tofu.invalid")
		}
	}
}
