// Package tofurc writes the CLI configuration that makes an unmodified tofu take its providers from a mirror.
package tofurc

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// Variable names tofu's configuration file.
const Variable = "TF_CLI_CONFIG_FILE"

// Mirror is where tofu is sent.
type Mirror struct {
	base  *url.URL
	token string
}

// NewMirror takes the mirror's own URL, and a token unless that is empty.
func NewMirror(mirrorURL, token string) (Mirror, error) {
	base, ok := httpget.ParseURL(mirrorURL)
	if !ok {
		return Mirror{}, fault.Invalid("%s is not a URL", httpget.Redact(mirrorURL))
	}
	return Mirror{base: base, token: token}, nil
}

// Masked returns the mirror as it may be shown, with a placeholder for any token.
func (m Mirror) Masked() Mirror {
	if m.token != "" {
		m.token = "YOUR_TOKEN"
	}
	return m
}

// isPlain reports whether the mirror lacks TLS, without which tofu takes no network mirror.
// It then stands in for OpenTofu's registry, and for no other.
func (m Mirror) isPlain() bool { return m.base.Scheme == "http" }

// Text returns the configuration.
func (m Mirror) Text() string {
	if m.isPlain() {
		return m.asRegistry() + m.credentialsFor(tofudist.TofuRegistry)
	}
	const format = "provider_installation {\n  network_mirror {\n    url = %q\n  }\n}\n"
	return fmt.Sprintf(format, m.providersURL()) + m.credentialsFor(strings.TrimSuffix(m.base.Host, ":443"))
}

// providersURL ends in a slash, without which tofu drops its last word.
func (m Mirror) providersURL() string { return strings.TrimRight(m.base.String(), "/") + "/providers/" }

// asRegistry replaces all the registry's services, so it names that of modules again.
// With a token it must not: tofu would send the token there too.
func (m Mirror) asRegistry() string {
	services := fmt.Sprintf("    \"providers.v1\" = %q\n", m.providersURL()+tofudist.TofuRegistry+"/")
	if m.token == "" {
		services += fmt.Sprintf("    \"modules.v1\"   = %q\n", "https://"+tofudist.TofuRegistry+"/v1/modules/")
	}
	return fmt.Sprintf("host %q {\n  services = {\n%s  }\n}\n", tofudist.TofuRegistry, services)
}

// credentialsFor is used in place of a TF_TOKEN_ variable, which cannot name a port and which every process inherits.
func (m Mirror) credentialsFor(host string) string {
	if m.token == "" {
		return ""
	}
	return fmt.Sprintf("credentials %q {\n  token = %q\n}\n", host, m.token)
}
