package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	socks "golang.org/x/net/proxy"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

// ErrNoCredentials is the refusal of the user's own proxy.
var ErrNoCredentials = errors.New("it answered 407: give HTTPS_PROXY its credentials, as in http://USER:PASSWORD@HOST")

// dialTimeout is that of Go's own clients.
const dialTimeout = 30 * time.Second

// reach connects to HOST:PORT as the tool would have: through the user's proxy, unless NO_PROXY exempts it.
func (p *Proxy) reach(ctx context.Context, target string) (net.Conn, error) {
	if p.opts.Sealed {
		return nil, errSealed
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	through, err := p.user.ProxyFunc()(&url.URL{Scheme: "https", Host: target})
	switch {
	case err != nil:
		return nil, err
	case through == nil:
		return new(net.Dialer).DialContext(ctx, "tcp", target)
	case through.Scheme == "socks5", through.Scheme == "socks5h":
		return dialSOCKS(ctx, through, target)
	}
	conn, err := p.dialProxy(ctx, through)
	if err != nil {
		return nil, fmt.Errorf("reach the proxy %s: %w", through.Host, err)
	}
	tunnel, err := connect(ctx, conn, through, target)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the proxy %s: %w", through.Host, err)
	}
	return tunnel, nil
}

func dialSOCKS(ctx context.Context, through *url.URL, target string) (net.Conn, error) {
	dialer, err := socks.FromURL(through, socks.Direct)
	if err != nil {
		return nil, err
	}
	return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", target)
}

func (p *Proxy) dialProxy(ctx context.Context, through *url.URL) (net.Conn, error) {
	// A scheme is the name of its usual port.
	address := net.JoinHostPort(through.Hostname(), cmp.Or(through.Port(), through.Scheme))
	if through.Scheme != "https" {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	dialer := tls.Dialer{Config: &tls.Config{RootCAs: p.roots, MinVersion: tls.VersionTLS12}}
	return dialer.DialContext(ctx, "tcp", address)
}

// connect asks the user's proxy for a tunnel.
func connect(ctx context.Context, conn net.Conn, through *url.URL, target string) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target}
	if through.User != nil {
		request.Header = http.Header{"Proxy-Authorization": {basic(through.User)}}
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusProxyAuthRequired {
		return nil, ErrNoCredentials
	}
	if !httpget.IsSuccess(response.StatusCode) {
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return withUnread(conn, reader), nil
}

// withUnread puts back what a reader has taken from a connection beyond a header.
func withUnread(conn net.Conn, reader *bufio.Reader) net.Conn {
	unread, _ := reader.Peek(reader.Buffered()) // they are there
	if len(unread) == 0 {
		return conn
	}
	return &rewound{Conn: conn, unread: unread}
}

type rewound struct {
	net.Conn
	unread []byte
}

func (r *rewound) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *rewound) CloseWrite() error { return closeWrite(r.Conn) }
