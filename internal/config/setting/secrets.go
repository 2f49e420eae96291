package setting

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
)

// otherForm returns the key of a secret's file, or of a file's secret. Any other setting has none.
func otherForm(settings []Setting, key string) string {
	for _, s := range settings {
		if s.Holds == key {
			return s.Key
		}
		if s.Key == key && s.Holds != "" {
			return s.Holds
		}
	}
	return ""
}

// Overlay returns the values of all the layers, where a later one wins. A secret and its file count as one.
func Overlay(settings []Setting, layers ...map[string]string) map[string]string {
	values := map[string]string{}
	for _, layer := range layers {
		for key, value := range layer {
			if value != "" {
				delete(values, otherForm(settings, key))
			}
		}
		maps.Copy(values, layer)
	}
	return values
}

// ReadSecrets sets each secret whose file is named.
func ReadSecrets[T any](c *T) error {
	settings := Describe[T]()
	fields := reflect.ValueOf(c).Elem()
	for i, s := range settings {
		if s.Holds == "" || fields.Field(i).IsZero() {
			continue
		}
		secret := fields.Field(slices.IndexFunc(settings, func(other Setting) bool { return other.Key == s.Holds }))
		if !secret.IsZero() {
			return fault.Invalid("%s and %s are both set, in the same place: keep one", s.Holds, s.Key)
		}
		token, err := textfile.ReadToken(fields.Field(i).String())
		if err != nil {
			return fmt.Errorf("%s: %w", s.Key, err)
		}
		secret.SetString(token)
	}
	return nil
}
