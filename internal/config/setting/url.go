package setting

import (
	"errors"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// URL is an http or https URL.
type URL string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (u *URL) UnmarshalText(text []byte) error {
	if _, ok := httpget.ParseURL(string(text)); !ok && len(text) > 0 {
		return errors.New("write a URL that starts with https:// or http://") // the text may hold a password
	}
	*u = URL(text)
	return nil
}

// CheckURLs reports the first value of a setting that is not a URL.
func CheckURLs(key string, values []string) error {
	for _, value := range values {
		if err := new(URL).UnmarshalText([]byte(value)); err != nil {
			return fault.Invalid("%s: %w", key, err)
		}
	}
	return nil
}
