// Package units reads and writes sizes and lengths of time as people do.
package units

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as 512MB or 10GiB.
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64 || bytes.ContainsRune(text, ',') {
		return fmt.Errorf("%q is not a size: write one such as 512MB or 10GiB", text)
	}
	*s = Size(n)
	return nil
}

// Bytes formats a size for people.
func Bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// Duration is a length of time, written as 30s, 12h or 90d.
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		parsed = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration: write one such as 30s, 12h or 90d", text)
	}
	*d = Duration(parsed)
	return nil
}

// Value returns d as the standard type.
func (d Duration) Value() time.Duration { return time.Duration(d) }
