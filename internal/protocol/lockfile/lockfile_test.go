package lockfile

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func FuzzLock(f *testing.F) {
	valid := tk.Must(os.ReadFile("../../../testdata/v1/planton.lock"))
	f.Add(valid)
	f.Fuzz(func(t *testing.T, data []byte) {
		var l *Lock
		doc, err := yamldoc.Read("lock", bytes.NewReader(data))
		if err == nil {
			l, err = decode("lock", doc)
		}
		if bytes.Equal(data, valid) {
			tk.OK(t, err)
			tk.Equal(t, "the pins of the valid lock", len(l.Pins(nil)), bytes.Count(valid, []byte("digest:")))
		}
		if err != nil {
			tk.Is(t, err, fault.ErrInvalid)
			return
		}
		files := 0
		for _, e := range slices.Concat(l.Components, l.Plugins, l.Pulumi) {
			files += len(e.Files)
		}
		tk.Equal(t, "files that are pinned", len(l.Pins(nil)), files)
	})
}
