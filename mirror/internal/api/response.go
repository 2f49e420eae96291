package api

import (
	"cmp"
	"io"
	"math"
	"net/http"
	"time"
)

// A client must take writeStep within writePatience, about 14 KB/s, or lose its connection.
const (
	writeStep     = 4 << 20
	writePatience = 5 * time.Minute
)

// response counts what is sent, and keeps the way to sendfile open.
type response struct {
	http.ResponseWriter
	status int
	sent   int64
	// err is the first failure to send a file, which http.ServeContent does not report.
	err error
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	n, err := w.ResponseWriter.Write(p)
	w.sent += int64(n)
	return n, err
}

// ReadFrom sends in steps, each with a deadline. Sendfile needs a file inside
// at most one io.LimitedReader, so the caller's is unwrapped.
func (w *response) ReadFrom(src io.Reader) (total int64, err error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	left := int64(math.MaxInt64)
	if limited, ok := src.(*io.LimitedReader); ok {
		src, left = limited.R, limited.N
		defer func() { limited.N = left }()
	}
	// Deadlines are best effort: a test's recorder has none.
	control := http.NewResponseController(w.ResponseWriter)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	for n := int64(writeStep); left > 0 && n == writeStep && err == nil; {
		_ = control.SetWriteDeadline(time.Now().Add(writePatience))
		n, err = io.Copy(w.ResponseWriter, io.LimitReader(src, min(left, writeStep)))
		total, left = total+n, left-n
	}
	w.sent, w.err = w.sent+total, cmp.Or(w.err, err)
	return total, err
}
