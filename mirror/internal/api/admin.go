package api

import (
	"io"
	"strconv"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

func (a *API) publish(r *request) error {
	name, err := r.name()
	if err != nil {
		return err
	}
	if err := a.Policy.CheckName(r.caller, name); err != nil {
		return err
	}
	if err := a.Ingest.CheckSize(r.ContentLength); err != nil {
		return err
	}
	body, err := r.checkedUpload()
	if err != nil {
		return err
	}
	record, err := a.Ingest.Publish(r.Context(), name, body, r.caller.Name)
	return answer(r, record, err)
}

// checkedUpload returns the body, held to the digest and size in the query if there is a digest.
func (r *request) checkedUpload() (io.Reader, error) {
	if r.query("digest") == "" {
		return upload{r}, nil
	}
	digest, err := artifact.ParseDigest(r.query("digest"))
	if err != nil {
		return nil, invalid(err)
	}
	size, err := strconv.ParseInt(r.query("size"), 10, 64)
	if err != nil {
		return nil, invalid(err)
	}
	return verify.Reader(upload{r}, artifact.Blob{Digest: digest, Size: size}), nil
}

func (a *API) inventory(r *request) error {
	inv, err := a.Upkeep.Inventory(r.Context())
	return answer(r, inv, err)
}

func (a *API) wants(r *request) error {
	wants, err := a.Upkeep.Wants(r.Context())
	return answer(r, wants, err)
}
