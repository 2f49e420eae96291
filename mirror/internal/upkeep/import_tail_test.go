package upkeep

import (
	"bytes"
	"io"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestTheTailOfAnUploadIsReadAhead(t *testing.T) {
	t.Parallel()
	data := tk.Data(1, 10_000)
	const never = -1
	for name, c := range map[string]struct{ said, readWhenReceived int64 }{
		"of the size that was said": {said: 10_000, readWhenReceived: 8000},
		"shorter":                   {said: 11_000, readWhenReceived: 9000},
		"longer":                    {said: 5000, readWhenReceived: never},
		"of no known size":          {said: 0, readWhenReceived: never},
	} {
		var got bytes.Buffer
		readWhenReceived := int64(never)
		tail := newCollector(t, "cache-size=8000B").upkeep.readingAhead(t.Context(), Delivery{
			Body:     bytes.NewReader(data),
			Size:     c.said,
			Received: func() { readWhenReceived = int64(got.Len()) },
		})
		for {
			if _, err := io.CopyN(&got, tail, 100); err != nil {
				tk.Is(t, err, io.EOF)
				break
			}
		}
		tail.Close()
		tk.Equal(t, name+": all of it is read", bytes.Equal(got.Bytes(), data), true)
		tk.Equal(t, name+": bytes read when the sender may leave", readWhenReceived, c.readWhenReceived)
	}
}
