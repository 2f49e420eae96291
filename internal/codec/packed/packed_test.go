package packed

import (
	"bytes"
	"os"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestRoundTrip(t *testing.T) {
	want := bytes.Repeat([]byte("packed"), 1e6)
	file := tk.Must(os.Open(tk.WriteFile(t, t.TempDir()+"/file", want)))
	defer file.Close()
	var stored, got bytes.Buffer
	tk.OK(t, Encode(t.Context(), &stored, file))
	tk.OK(t, Decode(&got, &stored, int64(len(want))))
	if !bytes.Equal(got.Bytes(), want) {
		t.Fatal("the content changed")
	}
}
