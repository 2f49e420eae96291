package bundle

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func FuzzBundle(f *testing.F) {
	whole, keys := tk.Must(os.ReadFile("../../../testdata/v1/bundle.tar")),
		tk.Must(LoadKeys([]string{"../../../testdata/v1/bundle.pub"}))
	inventory := tk.Must((&cutReader{r: bytes.NewReader(whole)}).whole(inventoryName, maxInventory))
	f.Add(whole)
	f.Add(inventory)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := parseInventory(data); err != nil && !fault.Known(err) {
			t.Fatalf("an error of no kind: %v", err)
		}
		b, err := Open(bytes.NewReader(data), keys)
		if err == nil {
			err = b.Each(func(Object, io.Reader) error { return nil })
		}
		if err == nil && b.ID != idOf(inventory) || err != nil && !fault.Known(err) {
			t.Fatalf("accepted a bundle that the key did not sign, or gave an error of no kind: %v", err)
		}
	})
}
