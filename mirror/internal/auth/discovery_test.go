package auth

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// hanging is a network on which every request times out.
type hanging struct{ calls int }

var errTimeout = errors.New("timed out")

func (h *hanging) RoundTrip(*http.Request) (*http.Response, error) {
	h.calls++
	time.Sleep(5 * time.Second)
	return nil, errTimeout
}

func TestAnIssuerThatHangsIsLeftAloneForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := &hanging{}
		d := tk.Must(newDiscovery(serverconfig.Issuer{Issuer: "https://issuer.invalid"}, network, nil))
		for range 3 {
			_, err := d.keys()
			tk.Is(t, err, errTimeout)
		}
		tk.Equal(t, "requests in a row", network.calls, 1)

		time.Sleep(time.Minute)
		_, err := d.keys()
		tk.Is(t, err, errTimeout)
		tk.Equal(t, "requests after a minute", network.calls, 2)
	})
}
