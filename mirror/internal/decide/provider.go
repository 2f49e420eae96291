package decide

import (
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// A provider's address has one word more than the source of its zips. So an address would
// pass for a release, and with a version for a name, and a decision on either would do nothing.

// respell returns the subject that carries out a decision on a provider's address. It leaves any other as it is.
func (d *Decider) respell(current *catalog.Decisions, asked wire.Event) (string, error) {
	words := strings.Split(strings.Replace(asked.Subject, "@", "/", 1), "/")
	if len(words) < 3 || len(words) > 5 || asked.Kind == wire.Token || isLock(asked) {
		return asked.Subject, nil
	}
	provider, err := tofudist.ParseProvider(strings.Join(words[:3], "/"), "")
	if err != nil {
		return d.respellRelease(current, asked) // it is no address
	}
	isLiteral, err := d.isLiteral(current, asked, strings.ToLower(words[0]+"/"+words[1]))
	if isLiteral || err != nil {
		return asked.Subject, err
	}
	return providerSubject(asked.Kind, provider, words[3:])
}

// respellRelease sees to a block on three words that may mean a provider's version.
func (d *Decider) respellRelease(current *catalog.Decisions, asked wire.Event) (string, error) {
	src, version := path.Split(asked.Subject)
	src = strings.ToLower(strings.TrimSuffix(src, "/"))
	if asked.Kind != wire.Block || strings.Count(src, "/") != 1 || !tofudist.IsVersion(version) {
		return asked.Subject, nil
	}
	if provider, isProvider := tofudist.ProviderOf(src); isProvider {
		return provider.At(version), nil
	}
	provider, err := tofudist.ParseProvider(src, tofudist.TofuRegistry)
	if err != nil || d.isServed(src) {
		return asked.Subject, nil //nolint:nilerr // it is a release
	}
	isLiteral, err := d.isLiteral(current, asked, src)
	if isLiteral || err != nil {
		return asked.Subject, err
	}
	return "", fault.Invalid("the mirror serves no source %s; if it is a provider, write %s", src, provider.At(version))
}

func (d *Decider) isServed(src string) bool {
	_, err := d.Policy.CheckSource(policy.Operator, src)
	return err == nil
}

// isLiteral reports whether a subject that reads as an address is of a real source, or lifts what was recorded so.
func (d *Decider) isLiteral(current *catalog.Decisions, asked wire.Event, src string) (bool, error) {
	if _, inForce := current.Get(asked.Kind, asked.Subject); inForce && asked.Lifted {
		return true, nil
	}
	if slices.ContainsFunc(d.Policy.SourcesAt(current), func(s source.Source) bool { return s.Name == src }) {
		return true, nil
	}
	return d.Catalog.Matches(asked.Subject)
}

// providerSubject takes the words after the address: a version, and perhaps the file name of a zip.
func providerSubject(kind wire.EventKind, provider tofudist.Provider, rest []string) (string, error) {
	if len(rest) == 0 || !tofudist.IsVersion(strings.TrimPrefix(rest[0], "v")) {
		return "", fault.Invalid("name one whole version of the provider, as in %s/2.38.0; "+
			"'planton-mirror ls --source %[1]s' lists those that are held", provider)
	}
	version := strings.TrimPrefix(rest[0], "v")
	switch {
	case len(rest) == 2:
		name, ok := provider.ZipNamed(rest[1])
		if ok && name.Tag() == version {
			return name.String(), nil
		}
	case kind == wire.Block:
		return provider.At(version), nil
	case kind == wire.Pin:
		return provider.Source() + "/" + version, nil
	}
	return "", fault.Invalid("name one platform's zip, as in %s/%s/terraform-provider-%s_%[2]s_linux_amd64.zip",
		provider.Source(), version, provider.Type)
}

// parseVersion reverses [tofudist.Provider.At].
func parseVersion(subject string) (_ tofudist.Provider, version string, ok bool) {
	address, version := path.Split(subject)
	provider, err := tofudist.ParseProvider(strings.TrimSuffix(address, "/"), "")
	return provider, version, err == nil && tofudist.IsVersion(version) && provider.At(version) == subject
}

// heldAs returns what the catalog calls a subject: for a block on a provider's version, the release of its zips.
func heldAs(e wire.Event) string {
	provider, version, ok := parseVersion(e.Subject)
	if !ok || e.Kind != wire.Block {
		return e.Subject
	}
	return provider.Source() + "/" + version
}
