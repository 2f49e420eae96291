package artifact

import "errors"

// The four ways in which an artifact cannot be had. Test for them with [errors.Is].
var (
	// ErrAbsent means that whoever would know says there is no such thing.
	ErrAbsent = errors.New("absent")
	// ErrUnavailable means that nobody could say: an outage, a rate limit, an offline mirror.
	ErrUnavailable = errors.New("unavailable")
	// ErrRefused means that a policy, a limit or a missing permission forbids it.
	ErrRefused = errors.New("refused")
	// ErrCorrupt means that bytes were offered and are not the right ones.
	ErrCorrupt = errors.New("corrupt")
)
