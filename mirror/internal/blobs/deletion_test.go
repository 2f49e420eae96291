package blobs_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/blobs"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

func claim(t *testing.T, r *storetest.Replica, o blobs.Object) string {
	return tk.Must(r.Blobs.Claim(t.Context(), []string{o.Key()}))
}

func isClaimed(t *testing.T, r *storetest.Replica, o blobs.Object) bool {
	return tk.Must(r.Blobs.Claimed(t.Context())).Has(o.Key())
}

func mark(t *testing.T, r *storetest.Replica, o blobs.Object) {
	t.Helper()
	tk.OK(t, r.Blobs.Mark(t.Context(), o, "gc"))
}

func TestAClaimCoversItsKeysUntilItIsReleased(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	id := claim(t, r, first.Object())
	tk.Equal(t, "its key is claimed", isClaimed(t, r, first.Object()), true)
	tk.Equal(t, "another key is claimed", isClaimed(t, r, second.Object()), false)
	tk.OK(t, r.Blobs.Release(t.Context(), id))
	tk.Equal(t, "claimed after the release", isClaimed(t, r, first.Object()), false)
}

func TestAClaimIsHeededForTwoDays(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	claim(t, r, first.Object())
	r.Clock.Advance(2*storetest.Day - time.Minute)
	tk.Equal(t, "claimed just before", isClaimed(t, r, first.Object()), true)
	r.Clock.Advance(2 * time.Minute)
	tk.Equal(t, "claimed just after", isClaimed(t, r, first.Object()), false)
}

func TestOthersRemoveAClaimAfterTwoDays(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	claim(t, r, first.Object())
	r.Clock.Advance(2*storetest.Day - time.Minute)
	tk.OK(t, r.Blobs.ReleaseAbandoned(t.Context()))
	tk.Equal(t, "claims just before", len(r.Keys("claims/")), 1)
	r.Clock.Advance(2 * time.Minute)
	tk.OK(t, r.Blobs.ReleaseAbandoned(t.Context()))
	tk.Equal(t, "claims just after", len(r.Keys("claims/")), 0)
}

func TestADamagedClaimCoversEveryKey(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.Damage(claim(t, r, first.Object()))
	tk.Equal(t, "another key is claimed", isClaimed(t, r, second.Object()), true)
}

func TestAClaimThatCannotBeReadIsAnError(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	claim(t, r, first.Object())
	r.Fail("get", "claims/")
	_, err := r.Blobs.Claimed(t.Context())
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestAJobWithdrawsOnlyItsOwnMarks(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	keys := []string{first.Object().Key(), second.Object().Key()}
	mark(t, r, first.Object())
	tk.OK(t, r.Blobs.Withdraw(t.Context(), keys, "compact"))
	tk.Equal(t, "marks after another job", len(r.Keys("tombstones/")), 1)
	tk.OK(t, r.Blobs.Withdraw(t.Context(), keys, "gc"))
	tk.Equal(t, "marks after its own", len(r.Keys("tombstones/")), 0)
}

func TestAnyJobWithdrawsADamagedMark(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	mark(t, r, first.Object())
	r.Damage(r.Keys("tombstones/")[0])
	tk.OK(t, r.Blobs.Withdraw(t.Context(), []string{first.Object().Key()}, "compact"))
	tk.Equal(t, "marks", len(r.Keys("tombstones/")), 0)
}

func TestAMarkStaysWhileItsObjectIsClaimed(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	mark(t, r, first.Object())
	claim(t, r, first.Object())
	tk.OK(t, r.Blobs.Unmark(t.Context(), []string{first.Object().Key()}))
	tk.Equal(t, "marks", len(r.Keys("tombstones/")), 1)
}

func TestConfirmLooksAtClaimsThenTheMarkThenTheObject(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	o := r.PutOriginal(first)
	calls := r.Calls(func() { tk.OK(t, r.Blobs.Confirm(t.Context(), o, nil)) })
	tk.Equal(t, "calls", calls, "list claims, stat tombstones, stat content")
}

func TestConfirmCopiesWhatACollectorHasBeenAt(t *testing.T) {
	t.Parallel()
	for what, test := range map[string]struct {
		collect func(*storetest.Replica, blobs.Object)
		want    string
	}{
		"marked":  {func(r *storetest.Replica, o blobs.Object) { mark(t, r, o) }, "original original~"},
		"claimed": {func(r *storetest.Replica, o blobs.Object) { claim(t, r, o) }, "original original~"},
		"gone":    {func(r *storetest.Replica, o blobs.Object) { r.Remove(o.Key()) }, "original~"},
	} {
		r := storetest.New(t)
		o := r.PutOriginal(first)
		test.collect(r, o)
		for range 2 { // the second finds the copy of the first
			tk.OK(t, r.Blobs.Confirm(t.Context(), o, bytes.NewReader(first.Original)))
		}
		tk.Equal(t, "encodings of what was "+what, r.Encodings(first), test.want)
	}
}

func TestConfirmFailsIfNoBytesAreLeftToCopy(t *testing.T) {
	t.Parallel()
	err := storetest.New(t).Blobs.Confirm(t.Context(), first.Object(), nil)
	tk.Is(t, err, artifact.ErrUnavailable, "try again")
}

func TestConfirmFollowsAChainToItsEnd(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	mark(t, r, r.PutZstd(first))
	r.PutDelta(second, first)
	tk.OK(t, r.Blobs.Confirm(t.Context(), r.PutDelta(third, second), nil))
	tk.Equal(t, "encodings of the base", r.Encodings(first), "zstd zstd~")
}

func TestOneSafeEncodingOfABaseIsEnough(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	mark(t, r, r.PutZstd(first))
	r.PutOriginal(first)
	tk.OK(t, r.Blobs.Confirm(t.Context(), r.PutDelta(second, first), nil))
	tk.Equal(t, "encodings of the base", r.Encodings(first), "original zstd")
}

func TestADeltaWhoseBaseIsGoneNeedsAnotherEncoding(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	o := r.PutDelta(second, first)
	tk.Is(t, r.Blobs.Confirm(t.Context(), o, nil), artifact.ErrUnavailable, "the base")
	r.PutOriginal(second)
	tk.OK(t, r.Blobs.Confirm(t.Context(), o, nil))
}

func TestPlaceAvoidsAKeyThatACollectorHasBeenAt(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	isCopy := func(a storetest.Asset) bool { return tk.Must(r.Blobs.Place(t.Context(), a.Object())).Copy != "" }
	mark(t, r, second.Object())
	r.Write(blobs.CollectedPrefix+third.Digest().Hex(), "{}")
	tk.Equal(t, "a copy of what is untouched", isCopy(first), false)
	tk.Equal(t, "a copy of what is marked", isCopy(second), true)
	tk.Equal(t, "a copy of what was collected", isCopy(third), true)
}

func TestPlaceUsesACopyAgainUntilThatIsMarked(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	mark(t, r, first.Object())
	held := tk.Must(r.Blobs.Place(t.Context(), first.Object()))
	r.Write(held.Key(), string(first.Original))
	tk.Equal(t, "the key", tk.Must(r.Blobs.Place(t.Context(), first.Object())).Key(), held.Key())
	mark(t, r, held)
	if got := tk.Must(r.Blobs.Place(t.Context(), first.Object())); got.Key() == held.Key() {
		t.Errorf("got the marked key %s, want a new one", got.Key())
	}
}

func TestABadObjectGoesOnlyOnceItsStandInIsSafe(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	bad, sound := r.PutZstd(first), r.PutOriginal(first)
	mark(t, r, sound)
	deleteBad := func() { tk.OK(t, r.Blobs.DeleteBad(t.Context(), bad, []blobs.Object{sound})) }
	tk.Equal(t, "writes", r.Calls(deleteBad, "put", "delete"), "put content, delete content")
}
