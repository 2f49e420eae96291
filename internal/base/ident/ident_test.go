package ident_test

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/ident"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestASourceHasNoCase(t *testing.T) {
	tk.Equal(t, "the source", tk.Must(ident.ParseSource("PlantonHQ/Planton")).String(), "plantonhq/planton")
}

func TestWhatIsNoSource(t *testing.T) {
	for _, s := range []string{"", "a", "a/", "/b", "a/b/c", "a/..", "-a/b", "a/b c", "a/" + strings.Repeat("b", 101)} {
		if got, err := ident.ParseSource(s); err == nil {
			t.Errorf("%q was accepted as %s", s, got)
		}
	}
}

func TestATagStaysAsWritten(t *testing.T) {
	for _, s := range []string{"v0.3.26", "V1-RC.1", "v0.3.3+cli.0", "flagd/v0.5.0", "pkg@1.0"} {
		tk.Equal(t, "the tag", tk.Must(ident.ParseTag(s)).String(), s)
	}
}

func TestWhatIsNoTag(t *testing.T) {
	tooLong, tooDeep := strings.Repeat("v", 129), strings.Repeat("a/", 9)+"a"
	for _, s := range []string{"", "v1/", "../v1", "v1..2", "-rf", "v 1", "v1.", "a~b", tooLong, tooDeep} {
		if got, err := ident.ParseTag(s); err == nil {
			t.Errorf("%q was accepted as %s", s, got)
		}
	}
}
