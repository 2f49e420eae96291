package config

import (
	"errors"
	"net/url"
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
