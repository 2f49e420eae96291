package tagorder_test

import (
	"cmp"
	"fmt"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tagorder"
)

// oldestFirst are tags as people read them.
var oldestFirst = []string{
	"flagd/v0.9.0", "flagd/v0.10.0", "nightly", "release-9", "release-10",
	"v0.3.2", "v0.3.2.20260107.0", "v0.3.9", "v0.3.24", "v0.3.24-pulumi.job.20260117.9",
	"v0.3.24-pulumi.job.20260117.10", "v0.3.25",
	"1.9.0", "v1.9.1", "1.10.0-dev", "1.10.0-alpha.2", "1.10.0-beta", "1.10.0-rc.9", "1.10.0rc10", "1.10.0-RC.11",
	"1.10.0", "1.10.0+build.1",
	"2026-9-30", "2026-10-01", "99999999999999999998.0", "99999999999999999999.0",
}

func TestTagsAreOrderedAsPeopleReadThem(t *testing.T) {
	for i, a := range oldestFirst {
		for j, b := range oldestFirst {
			tk.Equal(t, a+" against "+b, tagorder.Compare(a, b), cmp.Compare(i, j))
		}
	}
}

func TestFullReleases(t *testing.T) {
	tk.Equal(t, "newest first", fmt.Sprint(tagorder.FullReleases(oldestFirst)),
		"[1.10.0 v1.9.1 1.9.0 v0.3.25 v0.3.24 v0.3.9 v0.3.2]")
}
