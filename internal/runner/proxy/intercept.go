package proxy

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httputil"
)

// Exchange is a request to one of the proxy's hosts, and the way to answer it.
type Exchange struct {
	Request *http.Request
	Writer  http.ResponseWriter

	proxy *Proxy
}

// Forward has the real host answer.
func (x *Exchange) Forward() error { return x.proxy.forward(x.Writer, x.Request) }

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) (err error) {
	forwarder := httputil.ReverseProxy{
		// The query is put back, since it may be signed.
		Rewrite:       func(hop *httputil.ProxyRequest) { hop.Out.URL.RawQuery = hop.In.URL.RawQuery },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      quiet(),
		ErrorHandler:  func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
	}
	forwarder.ServeHTTP(w, r)
	return err
}

// intercept accepts a CONNECT, and gives the connection to the inner server.
func (p *Proxy) intercept(w http.ResponseWriter, host string) {
	conn, err := establish(w)
	if err != nil {
		return
	}
	p.handover.give(tls.Server(hostConn{Conn: conn, host: host}, p.tls))
}

// serveInner goes by the host that was connected to, whatever the request calls it.
func (p *Proxy) serveInner(w http.ResponseWriter, r *http.Request) {
	r.URL.Scheme = "https"
	r.URL.Host, _ = r.Context().Value(hostKey{}).(string)
	if err := p.opts.Answer(&Exchange{Request: r, Writer: w, proxy: p}); err != nil {
		cut()
	}
}

type hostConn struct {
	net.Conn
	host string
}

type hostKey struct{}

func withHost(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, hostKey{}, conn.(*tls.Conn).NetConn().(hostConn).host)
}

// handover is a listener whose connections come from the outer server. It ends with its context.
type handover struct {
	conns chan net.Conn
	ended <-chan struct{}
	addr  net.Addr
}

func newHandover(ctx context.Context, addr net.Addr) *handover {
	return &handover{conns: make(chan net.Conn), ended: ctx.Done(), addr: addr}
}

func (h *handover) give(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.ended:
		conn.Close()
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.ended:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error   { return nil }
func (h *handover) Addr() net.Addr { return h.addr }
