package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/fault"
)

const (
	maxJSONBody = 1 << 20
	// uploadPatience is how long an upload may send nothing.
	uploadPatience = time.Minute
)

// upload is a request's body that is given up when it stalls.
type upload struct{ r *request }

func (u upload) Read(p []byte) (int, error) {
	control := http.NewResponseController(u.r.w)
	_ = control.SetReadDeadline(time.Now().Add(uploadPatience)) // best effort: a test's recorder has none
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	return u.r.Body.Read(p)
}

func decode[T any](r *request) (v T, err error) {
	decoder := json.NewDecoder(io.LimitReader(upload{r}, maxJSONBody))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&v); err != nil && !errors.Is(err, io.EOF) {
		return v, fault.Invalid("the body must be JSON of at most 1 MiB: %w", err)
	}
	return v, nil
}
