package blobs_test

import (
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

func TestOnlyAZstdBesideItsOriginalIsSpare(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	r.PutZstd(storetest.Tool("v1", 1))
	r.PutOriginal(storetest.Tool("v2", 2))
	tk.Equal(t, "with no such pair", tk.Must(r.Blobs.SpareZstdSize(t.Context())), 0)

	var want int64
	for seed := range uint64(8) {
		a := storetest.Tool("v3", 10+seed)
		r.PutOriginal(a)
		want += r.PutZstd(a).Blob.Size
		tk.Equal(t, "with one more", tk.Must(r.Blobs.SpareZstdSize(t.Context())), want)
	}
}

func TestTheZstdOfABaseTakesNoneOfTheRoomForSpare(t *testing.T) {
	t.Parallel()
	r := storetest.New(t)
	base := storetest.Tool("v1", 1)
	r.PutOriginal(base)
	r.PutZstd(base)
	r.PutDelta(base.Next("v2"), base)
	tk.Equal(t, "spare", tk.Must(r.Blobs.SpareZstdSize(t.Context())), 0)
}
