// Package fault makes errors that belong to one of the kinds in package
// artifact while their text stays a plain sentence.
package fault

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// ErrInvalid marks input that is wrong as written: a flag, a manifest, a request.
var ErrInvalid = errors.New("invalid")

// Narrower kinds, for the callers that must tell them apart. Each is also one of the four.
var (
	ErrOffline         = fmt.Errorf("offline: %w", artifact.ErrUnavailable)
	ErrOrigin          = fmt.Errorf("origin: %w", artifact.ErrUnavailable)
	ErrUnauthenticated = fmt.Errorf("unauthenticated: %w", artifact.ErrRefused)
	ErrBlocked         = fmt.Errorf("blocked: %w", artifact.ErrRefused)
	ErrDenied          = fmt.Errorf("by a rule: %w", ErrBlocked)
	ErrConflict        = fmt.Errorf("conflict: %w", artifact.ErrRefused)
	ErrFull            = fmt.Errorf("disk full: %w", artifact.ErrUnavailable)
	ErrThrottled       = fmt.Errorf("throttled: %w", artifact.ErrUnavailable)
)

type kinded struct{ kind, cause error }

func (e *kinded) Error() string { return e.cause.Error() }

// Is answers with the outer kind only, so that an error has exactly one: a
// delta's absent base makes its target corrupt, not absent.
func (e *kinded) Is(target error) bool {
	if errors.Is(e.kind, target) {
		return true
	}
	return !Known(target) && errors.Is(e.cause, target)
}

// New formats an error of the given kind. A cause wrapped with %w can still be
// found by [errors.Is], but its own kind is replaced.
func New(kind error, format string, args ...any) error {
	return &kinded{kind, fmt.Errorf(format, args...)}
}

// Absent formats an [artifact.ErrAbsent].
func Absent(format string, args ...any) error { return New(artifact.ErrAbsent, format, args...) }

// Unavailable formats an [artifact.ErrUnavailable].
func Unavailable(format string, args ...any) error {
	return New(artifact.ErrUnavailable, format, args...)
}

// Refused formats an [artifact.ErrRefused].
func Refused(format string, args ...any) error { return New(artifact.ErrRefused, format, args...) }

// Corrupt formats an [artifact.ErrCorrupt].
func Corrupt(format string, args ...any) error { return New(artifact.ErrCorrupt, format, args...) }

// Invalid formats an [ErrInvalid].
func Invalid(format string, args ...any) error { return New(ErrInvalid, format, args...) }

// kinds are the widest ones. Every other is one of them.
var kinds = []error{artifact.ErrAbsent, artifact.ErrUnavailable, artifact.ErrRefused, artifact.ErrCorrupt, ErrInvalid}

// Known reports whether err already has a kind.
func Known(err error) bool {
	for _, kind := range kinds {
		if errors.Is(err, kind) {
			return true
		}
	}
	return false
}

// Shared returns the kind that all the errors have, or nil.
func Shared(errs []error) error {
	for _, kind := range kinds {
		if !slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, kind) }) {
			return kind
		}
	}
	return nil
}

// IsEnd tells the end of some input, clean or early, from a transport's failure that wraps the same error.
func IsEnd(err error) bool {
	return !Known(err) && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF))
}
