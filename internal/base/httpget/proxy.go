package httpget

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// ErrProxyRefused means that a proxy would not open a connection. The host behind it was never asked.
var ErrProxyRefused = fmt.Errorf("by a proxy: %w", artifact.ErrUnavailable)

// explainConnect names the proxy that turned down a CONNECT. The transport alone would say only "Forbidden".
func explainConnect(_ context.Context, proxy *url.URL, req *http.Request, resp *http.Response) error {
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	answer := fmt.Sprintf("the proxy %s answered %d %s to CONNECT %s",
		proxy.Host, resp.StatusCode, http.StatusText(resp.StatusCode), req.Host)
	switch {
	case resp.StatusCode == http.StatusProxyAuthRequired:
		return fault.New(ErrProxyRefused, "%s: give HTTPS_PROXY its credentials, as in http://USER:PASSWORD@%s",
			answer, proxy.Host)
	case mayPass(resp.StatusCode):
		return fmt.Errorf("%s: check that the proxy can reach that host", answer) // with no kind, it is tried again
	}
	return fault.New(ErrProxyRefused, "%s: have the proxy allow that host, or add the host to NO_PROXY", answer)
}
