package upkeep

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

// wants returns each wanted name as its tag and its loss.
func (c *collector) wants() string {
	var wants []string
	for _, want := range tk.Must(c.upkeep.Wants(c.t.Context())) {
		wants = append(wants, strings.TrimSpace(want.Name.Tag()+" "+string(want.Loss)))
	}
	return strings.Join(wants, ", ")
}

// meetDamage damages the object of an asset that is quickest to decode, as if a request had then found that.
func (c *collector) meetDamage(a storetest.Asset) {
	c.Damage(c.objectOf(a).Key())
	c.Activity.Suspect(a.Digest())
}

func TestWantsAreTheLostAndThenTheNeverHeld(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Activity.Want(toolV1.Record.Name)
	c.Activity.Want(toolV3.Record.Name)
	c.Append(toolV2)
	c.Commit(toolV3)
	tk.Equal(t, "wants", c.wants(), "v2.0.0 missing, v1.0.0")
}

func TestCollectedContentIsWantedOnlyOnceItIsMissed(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.Activity.Want(toolV1.Record.Name)
	c.run("gc")
	tk.Equal(t, "wants", c.wants(), "")
	c.Activity.Want(toolV1.Record.Name)
	tk.Equal(t, "wants once it is asked for", c.wants(), "v1.0.0 collected")
}

func TestADamagedBaseLosesItsWholeChain(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.commitChain()
	c.meetDamage(toolV2)
	tk.Equal(t, "wants", c.wants(), "v2.0.0 damaged, v3.0.0 damaged")
}

func TestANameThatLacksOnlyItsOriginalIsBothHeldAndLost(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.meetDamage(toolV1)
	c.PutZstd(toolV1)
	tk.Equal(t, "wants", c.wants(), "v1.0.0 damaged-original")
	tk.Equal(t, "names held", len(tk.Must(c.upkeep.Inventory(t.Context())).Earlier), 1)
}

func TestANameWithADamagedRecordIsWanted(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.Damage(c.Keys("records/")[0])
	tk.Equal(t, "wants", c.withNoIndex().wants(), "v1.0.0 damaged")
}

func TestWhatIsBlockedIsNotWanted(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Append(toolV1)
	c.Decide(wire.Event{Kind: wire.Block, Subject: toolV1.Digest().String()})
	tk.Equal(t, "wants", c.wants(), "")
}

func TestHoldingsReadNoObjectThatIsNotSuspect(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.commitChain()
	tk.Equal(t, "reads", c.Calls(func() { c.wants() }, "get"), "")
}

func TestAnInventoryKeepsTheNewestVersionFromGC(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1, toolV2)
	tk.Must(c.upkeep.Inventory(t.Context()))
	c.run("gc")
	tk.Equal(t, "the older", c.Encodings(toolV1), "")
	tk.Equal(t, "the newest", c.Encodings(toolV2), "original")
}

// requiring returns the inventory of a bundle that takes the assets to be here already.
func requiring(assets ...storetest.Asset) *bundle.Inventory {
	inv := bundle.NewInventory()
	for _, a := range assets {
		inv.Earlier = append(inv.Earlier, bundle.Held{Record: a.Record, Required: true})
	}
	return inv
}

func TestEveryGapInWhatABundleRequiresIsNamed(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Append(toolV2)
	_, err := c.upkeep.checkRequired(t.Context(), requiring(toolV1, toolV2))
	tk.Is(t, err, artifact.ErrAbsent, toolV1.Record.Name.String(), toolV2.Record.Name.String())
}

func TestDamageStopsOnlyABundleThatBuildsOnIt(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.meetDamage(toolV1)
	inv := requiring(toolV1)
	tk.Equal(t, "damage passed over", len(tk.Must(c.upkeep.checkRequired(t.Context(), inv))), 1)
	inv.Objects = []bundle.Object{{Base: toolV1.Record.Content}}
	_, err := c.upkeep.checkRequired(t.Context(), inv)
	tk.Is(t, err, artifact.ErrCorrupt, "the base")
}

func TestABadObjectGoesOnlyIfABundleBroughtASoundOne(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	c.Commit(toolV1)
	c.meetDamage(toolV1)
	inv := &bundle.Inventory{Objects: []bundle.Object{{Content: toolV1.Record.Content}}}
	tk.OK(t, c.upkeep.dropReplaced(t.Context(), inv))
	tk.Equal(t, "encodings with no other", c.Encodings(toolV1), "original")
	c.PutZstd(toolV1)
	tk.OK(t, c.upkeep.dropReplaced(t.Context(), inv))
	tk.Equal(t, "encodings beside a sound one", c.Encodings(toolV1), "zstd")
}
