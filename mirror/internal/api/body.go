package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	maxJSONBody = 1 << 20
	// uploadPatience is how long an upload may send nothing.
	uploadPatience = time.Minute
	// lingerFor is how long a client has to notice that its upload was refused.
	lingerFor = 5 * time.Second
)

// upload is a request's body that is given up when it stalls.
type upload struct{ r *request }

func (u upload) Read(p []byte) (int, error) {
	u.r.uploading = true
	control := http.NewResponseController(u.r.w)
	_ = control.SetReadDeadline(time.Now().Add(uploadPatience)) // best effort: a test's recorder has none
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	return u.r.Body.Read(p)
}

// linger sends the answer, and reads on until the client stops. Closing on a
// client that is still sending would give it a broken pipe in place of the reason.
func (r *request) linger() {
	control := http.NewResponseController(r.w)
	if err := control.EnableFullDuplex(); err != nil {
		return
	}
	if err := control.SetReadDeadline(time.Now().Add(lingerFor)); err != nil {
		return
	}
	if err := control.Flush(); err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, r.Body) // however it ends, the answer has left
}

func decode[T any](r *request) (v T, err error) {
	decoder := json.NewDecoder(io.LimitReader(upload{r}, maxJSONBody))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&v); err != nil && !errors.Is(err, io.EOF) {
		return v, fault.Invalid("the body must be JSON of at most 1 MiB: %w", err)
	}
	return v, nil
}
