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

// started reports whether it is too late for another answer.
func (w *response) started() bool { return w.status != 0 }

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

// ReadFrom keeps the way to sendfile open. That needs a file inside
// at most one io.LimitedReader, so the caller's is unwrapped.
func (w *response) ReadFrom(src io.Reader) (int64, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	limited, ok := src.(*io.LimitedReader)
	if !ok {
		limited = &io.LimitedReader{R: src, N: math.MaxInt64}
	}
	n, err := w.copyInSteps(limited.R, limited.N)
	limited.N -= n
	w.sent += n
	if w.err == nil {
		w.err = err
	}
	return n, err
}

// copyInSteps sends up to limit bytes, with a deadline for each step.
func (w *response) copyInSteps(src io.Reader, limit int64) (int64, error) {
	// Deadlines are best effort: a test's recorder has none.
	control := http.NewResponseController(w.ResponseWriter)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	var total int64
	for total < limit {
		_ = control.SetWriteDeadline(time.Now().Add(writePatience))
		n, err := io.Copy(w.ResponseWriter, io.LimitReader(src, min(limit-total, writeStep)))
		total += n
		if err != nil || n < writeStep {
			return total, err
		}
	}
	return total, nil
}
