package upkeep

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// A later version keeps what is new under prefixes, or in encodings, that this version must leave alone.
func TestNoJobTouchesTheKeysOfALaterVersion(t *testing.T) {
	t.Parallel()
	c := newCollector(t, "drop-originals=true")
	c.Commit(toolV1)
	hex := toolV1.Digest().Hex()
	later := map[string]string{
		"members/":    hex[:2] + "/" + hex + "/zstd." + hex,
		"references/": "0123456789abcdef/20260101T000000.json",
		"jobs/":       "1.json",
	}
	for prefix, rest := range later {
		tk.OK(t, store.PutJSON(t.Context(), c.Store, prefix+rest, "of a later version"))
	}
	c.Clock.Advance(365 * storetest.Day)
	c.runWith("verify", wire.Job{Repair: true, Fraction: 1})
	c.run("compact")
	tk.Equal(t, "what gc removed of this version's", c.run("gc").Totals["removed"].Count, 1)
	for prefix := range later {
		tk.Equal(t, "keys below "+prefix, len(c.Keys(prefix)), 1)
	}
}
