package units

import (
	"fmt"
	"testing"
	"time"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{"1": 1, "512MB": 512e6, "10GiB": 10 << 30, "1.5 kB": 1500} {
		var got Size
		tk.OK(t, got.UnmarshalText([]byte(text)))
		tk.Equal(t, text, got, want)
	}
	// A comma may be meant as a decimal point.
	for _, text := range []string{"", "0", "-1", "lots", "1,5GB", "9EiB"} {
		var got Size
		tk.Contains(t, fmt.Sprint(got.UnmarshalText([]byte(text))), "is not a size")
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "30s": 30 * time.Second, "1h30m": 90 * time.Minute,
		"90d": 2160 * time.Hour} {
		var got Duration
		tk.OK(t, got.UnmarshalText([]byte(text)))
		tk.Equal(t, text, got.Value(), want)
	}
	for _, text := range []string{"", "30", "-1s", "-1d", "d", "1.5d", "200000d"} {
		var got Duration
		tk.Contains(t, fmt.Sprint(got.UnmarshalText([]byte(text))), "is not a duration")
	}
}

func TestANegativeCountOfBytesIsShownAsNone(t *testing.T) {
	tk.Equal(t, "negative", Bytes(-1), "0 B")
	tk.Equal(t, "positive", Bytes(14e6), "14 MB")
}
