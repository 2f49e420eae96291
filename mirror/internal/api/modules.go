package api

import (
	"encoding/json"

	"github.com/planton-mirror/planton-mirror/internal/protocol/sbom"
)

// linked returns the content that a request names, with the Go modules that it links.
func (a *API) linked(r *request) (sbom.Item, error) {
	record, err := a.recordByDigest(r)
	if err != nil {
		return sbom.Item{}, err
	}
	info, err := a.Derive.Modules(r.Context(), record)
	return sbom.Item{Record: record, Info: info}, err
}

func (a *API) modules(r *request) error {
	item, err := a.linked(r)
	return answer(r, item.Info, err)
}

func (a *API) sbom(r *request) error {
	item, err := a.linked(r)
	if err != nil {
		return err
	}
	document, err := sbom.Encode([]sbom.Item{item})
	return answer(r, json.RawMessage(document), err)
}
