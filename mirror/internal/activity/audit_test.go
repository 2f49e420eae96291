package activity

import (
	"strconv"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestEntriesThatDoNotFitInMemoryAreCounted(t *testing.T) {
	log := New(nil, nil)
	for i := range maxPending + 3 {
		log.Add(wire.Entry{Detail: strconv.Itoa(i)})
	}
	tk.Equal(t, "dropped", log.dropped, 3)
}
