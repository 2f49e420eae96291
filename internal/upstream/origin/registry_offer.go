package origin

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// maxSums bounds SHA256SUMS and its signature.
const maxSums = 1 << 20

// packageAnswer is a registry's description of one zip.
type packageAnswer struct {
	OS           string `json:"os"`
	Arch         string `json:"arch"`
	File         string `json:"filename"`
	Sum          string `json:"shasum"`
	ZipURL       string `json:"download_url"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
	Keys         struct {
		GPG []signingKey `json:"gpg_public_keys"`
	} `json:"signing_keys"`
}

// offer is a zip whose digest the registry and the publisher agree on.
type offer struct {
	on     platform.Platform
	file   string
	zipURL string
	digest artifact.Digest
	// sums is the version's SHA256SUMS, by file.
	sums map[string]artifact.Digest
}

func (api registryAPI) verifiedOffer(ctx context.Context, version string, on platform.Platform) (offer, error) {
	answer, err := api.describe(ctx, version, on)
	if errors.Is(err, artifact.ErrAbsent) {
		return offer{}, fault.Absent("%s has no version %s for %s", api.provider, version, on)
	}
	if err != nil {
		return offer{}, err
	}
	subject := fmt.Sprintf("%s %s", api.provider, version)
	digest, err := artifact.ParseDigest(answer.Sum)
	if err != nil {
		return offer{}, fault.Corrupt("the registry's checksum for %s: %w", subject, err)
	}
	text, err := api.readFile(ctx, answer.SumsURL)
	if err != nil {
		return offer{}, err
	}
	if err := api.checkSignature(ctx, subject, answer, text); err != nil {
		return offer{}, err
	}
	sums := parseSums(string(text))
	if sums[answer.File] != digest {
		const format = "the registry gives the checksum %s for %s on %s, but the publisher's SHA256SUMS does not: " +
			"choose another version, and tell the publisher"
		return offer{}, fault.Corrupt(format, digest, subject, on)
	}
	return offer{on: on, file: answer.File, zipURL: answer.ZipURL, digest: digest, sums: sums}, nil
}

// describe returns an answer whose URLs are absolute.
func (api registryAPI) describe(ctx context.Context, version string, on platform.Platform) (packageAnswer, error) {
	var answer packageAnswer
	target := fmt.Sprintf("%s/%s/download/%s/%s", api.base, url.PathEscape(version), on.OS, on.Arch)
	answered, err := registryGet(ctx, api, target, &answer)
	if err != nil {
		return packageAnswer{}, err
	}
	if answer.OS != on.OS || answer.Arch != on.Arch || answer.ZipURL == "" || answer.SumsURL == "" {
		const format = "%s answered with something other than a zip for %s: check any proxy in front of it"
		return packageAnswer{}, fault.Unavailable(format, httpget.Redact(target), on)
	}
	for _, link := range []*string{&answer.ZipURL, &answer.SumsURL, &answer.SignatureURL} {
		absolute, err := answered.Parse(*link)
		if err != nil {
			return packageAnswer{}, fault.Unavailable("%s points to something that is not a URL", api.provider.Host)
		}
		if api.provider.Host == tofudist.TofuRegistry && tofudist.IsHashiCorps(absolute.Hostname()) {
			const format = "%s points to %s, whose providers are not those of %s: check registry-url"
			return packageAnswer{}, fault.Corrupt(format, api.home, absolute.Hostname(), tofudist.TofuRegistry)
		}
		*link = absolute.String()
	}
	return answer, nil
}

func (api registryAPI) readFile(ctx context.Context, target string) ([]byte, error) {
	data, err := httpget.Bytes(ctx, api.origins.opts.HTTP, api.request(target), maxSums)
	if errors.Is(err, artifact.ErrRefused) {
		return nil, fault.Corrupt("%w", err) // too long to be what the registry says it is
	}
	return data, api.explainMissingFile(err)
}

// explainMissingFile keeps a file that the registry lists from passing for one that was never published.
func (api registryAPI) explainMissingFile(err error) error {
	if errors.Is(err, artifact.ErrAbsent) {
		return fault.Unavailable("%s lists a file of %s that is not there: %w", api.provider.Host, api.provider, err)
	}
	return err
}

// parseSums reads what sha256sum writes. Of two lines for one file the first counts, as it does for tofu.
func parseSums(text string) map[string]artifact.Digest {
	sums := map[string]artifact.Digest{}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) != 2 {
			continue
		}
		file := strings.TrimPrefix(words[1], "*")
		if _, seen := sums[file]; !seen {
			sums[file], _ = artifact.ParseDigest(words[0]) // one that is no digest matches nothing
		}
	}
	return sums
}
