package glob_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		patterns []string
		text     string
		want     bool
	}{
		{nil, "a", false},
		{[]string{"acme/*"}, "acme/x", true},
		{[]string{"acme/*"}, "Acme/x", false},
		{[]string{"acme*"}, "acme/x", false},
		{[]string{"*"}, "acme/x", true},
		{[]string{"b", "v[0-9].?"}, "v1.2", true},
		{[]string{"["}, "[", false},
	} {
		tk.Equal(t, fmt.Sprintf("%q against %q", c.text, c.patterns), glob.Matches(c.patterns, c.text), c.want)
	}
}

func TestCheckNamesTheMalformedPattern(t *testing.T) {
	tk.OK(t, glob.Check([]string{"*", "a/[b-c]?"}))
	for _, pattern := range []string{"", "[", "a[b", `a\`} {
		tk.Is(t, glob.Check([]string{"sound", pattern}), fault.ErrInvalid, strconv.Quote(pattern))
	}
}
