package download

import (
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Request asks for what an address gives now.
type Request struct {
	Address Address
	// Index is the index that listed a chart, whose digest the chart must then have. It is optional.
	Index Address
}

// For returns the request that is likeliest to give a name. A registry has a chart by its digest, wherever its tag is.
func (r Request) For(name artifact.Name) Request {
	if r.Address.Kind() == OCIChart && r.Address.Gives(name) {
		r.Address = r.Address.At(DigestOf(name))
	}
	return r
}

// MovedOn is the error for an address that no longer gives the name that a lock pins.
func MovedOn(address Address, pinned artifact.Name) error {
	const format = "%s no longer gives the bytes that are pinned (%s): " +
		"if the change is expected, run 'planton lock --downloads --update'"
	return fault.Corrupt(format, address, pinned.Tag())
}

var plainHeaders = []string{
	"accept", "accept-charset", "accept-encoding", "accept-language", "cache-control", "connection", "content-length",
	"content-type", "if-modified-since", "if-none-match", "if-range", "pragma", "range", "referer", "te", "user-agent",
}

// IsPlainHeader reports whether a request header is surely no credential. Servers take those under many names.
func IsPlainHeader(name string) bool { return slices.Contains(plainHeaders, strings.ToLower(name)) }
