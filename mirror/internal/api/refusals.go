package api

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// A refusal's subject and reason are in part the caller's own text.
const maxRefusalSubject, maxRefusalReason = 300, 300

// issuedToken matches one that a caller has put in a path by mistake.
var issuedToken = regexp.MustCompile(`pmt_\w+`)

// noteRefusal audits who was refused what, and why. Of the request it takes no header, and no query but a download's.
func (a *API) noteRefusal(r *request, err error) {
	_, answer := wire.NewError(err)
	subject, digest := a.askedFor(r)
	a.Activity.AddRefusal(wire.Entry{
		Actor:   cmp.Or(r.identity.Caller.Name, wire.Anonymous), // r.caller is anonymous after a second try
		Address: r.address,
		Subject: fitForAudit(subject, maxRefusalSubject),
		Digest:  digest,
		Detail:  fitForAudit(answer.Code+": "+answer.Message, maxRefusalReason),
	})
}

func fitForAudit(text string, maxBytes int) string {
	text = issuedToken.ReplaceAllString(text, "[token]")
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

// askedFor returns what a request is about, spelt as in other entries, or else its method and path.
func (a *API) askedFor(r *request) (subject string, digest artifact.Digest) {
	if digest, err := artifact.ParseDigest(r.param("digest")); err == nil {
		name, _ := artifact.ParseName(r.query("name"))
		return cmp.Or(name.String(), digest.String()), digest
	}
	if name, err := a.nameInPath(r); err == nil {
		return name.String(), artifact.Digest{}
	}
	if address, err := download.Parse(r.query("url")); err == nil { // which has no password, and no query
		return address.String(), artifact.Digest{}
	}
	src, srcErr := r.source()
	tag, tagErr := r.tag()
	if srcErr == nil && tagErr == nil {
		return wire.ReleaseSubject(src.String(), tag.String()), artifact.Digest{}
	}
	return r.Method + " " + r.URL.Path, artifact.Digest{}
}

// nameInPath reads the name in any of the routes that serve one.
func (a *API) nameInPath(r *request) (artifact.Name, error) {
	rest := r.param("*")
	switch {
	case rest == "":
		return r.name()
	case r.param("owner") != "":
		return artifact.ParseName(r.param("owner") + "/" + r.param("repo") + "/" + rest)
	case strings.HasPrefix(r.URL.Path, contract.ReleasePath):
		tag, file, _ := strings.Cut(rest, "/")
		return artifact.NewName(contract.CurrentSource, tag, contract.AssetAt(file))
	}
	plugin, on, err := pulumidist.ParsePluginPath(rest)
	if err != nil {
		return artifact.Name{}, err
	}
	sources, err := a.Policy.Sources()
	if err != nil {
		return artifact.Name{}, err
	}
	return pulumidist.PluginName(sources, plugin, on)
}
