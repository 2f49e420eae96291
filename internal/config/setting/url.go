package setting

import (
	"errors"
	"net/url"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// URL is an http or https URL.
type URL string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(string(text))
	if len(text) > 0 && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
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
