package downloader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
)

func (d *Downloader) openFile(ctx context.Context, q Question) (*Answer, error) {
	r := q.request(q.Address.String())
	if q.Known.ETag != "" {
		r.Header.Set("If-None-Match", q.Known.ETag)
	} else if q.Known.LastModified != "" {
		r.Header.Set("If-Modified-Since", q.Known.LastModified)
	}
	body, head, err := origin.OpenFile(ctx, d.client, r, asAsset(q.Address))
	if errors.Is(err, artifact.ErrCorrupt) {
		return nil, fmt.Errorf("%s: %w", q.Address, err)
	}
	if err != nil {
		return nil, err
	}
	if doubt := doubtAbout(q.Address, head); doubt != "" {
		body.Close()
		return nil, fault.Corrupt("%s %s: check the origin, and any proxy or login screen before it", q.Address, doubt)
	}
	validators := download.Validators{ETag: body.Header.Get("ETag"), LastModified: body.Header.Get("Last-Modified")}
	return &Answer{Body: body, Size: body.Size, Validators: validators, From: q.Address}, nil
}

func extensionOf(address download.Address) string { return strings.ToLower(path.Ext(address.Path())) }

// asAsset returns a name with the address's extension, by which package origin judges an answer.
func asAsset(address download.Address) artifact.Name {
	name, err := artifact.NewName(address.Source(), "any", "file"+extensionOf(address))
	if err != nil {
		return address.NameOf(artifact.Digest{})
	}
	return name
}

// doubtAbout says why a file with this start cannot be what its address promises, or nothing.
func doubtAbout(address download.Address, head []byte) string {
	text := bytes.TrimSpace(bytes.TrimPrefix(head, []byte("\ufeff")))
	extension := extensionOf(address)
	isYAML := extension == ".yaml" || extension == ".yml"
	switch {
	case len(text) == 0:
		return "is empty"
	case verify.IsWebPage(head):
		return "is an HTML page"
	case extension == ".tgz" && !verify.IsGzip(head):
		return "is not a gzip file"
	case address.IsIndex() && !bytes.Contains(text, []byte("apiVersion")) && !bytes.Contains(text, []byte("entries")):
		return "is not the index of a chart repository"
	case isYAML && (text[0] == '<' || !bytes.ContainsAny(text, ":#") || isErrorMessage(text)):
		return "is a message, and not a YAML file"
	}
	return ""
}

// isErrorMessage recognises an API's error in JSON, which is YAML too.
func isErrorMessage(text []byte) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal(text, &fields) != nil || fields["kind"] != nil {
		return false
	}
	return fields["error"] != nil || fields["errors"] != nil || fields["message"] != nil
}
