package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strconv"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Exchange is a request to one of the proxy's hosts, and the way to answer it.
type Exchange struct {
	Request *http.Request
	Writer  http.ResponseWriter

	proxy *Proxy
}

// Send answers with all of data, whatever range or condition the request has: any other status could pass for a file.
func (x *Exchange) Send(contentType string, data []byte) error {
	x.Writer.Header().Set("Content-Type", contentType)
	return x.send(bytes.NewReader(data), int64(len(data)))
}

// SendFile is Send for a file, whose type is told from its bytes unless one has been set.
func (x *Exchange) SendFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return x.send(file, info.Size())
}

func (x *Exchange) send(content io.Reader, size int64) error {
	x.Writer.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	_, err := io.CopyN(x.Writer, content, size)
	return err
}

// Address returns what the request would download. Servers read two slashes as one.
func (x *Exchange) Address() (download.Address, error) {
	u := *x.Request.URL
	for strings.Contains(u.Path, "//") && u.RawPath == "" {
		u.Path = strings.ReplaceAll(u.Path, "//", "/")
	}
	return download.Parse(u.String())
}

// MayHaveCredential reports whether the answer may be for this caller alone.
func (x *Exchange) MayHaveCredential() bool {
	for name := range x.Request.Header {
		if !download.IsPlainHeader(name) {
			return true
		}
	}
	return false
}

// Forward has the real host answer.
func (x *Exchange) Forward() error { return x.proxy.forward(x.Writer, x.Request, nil) }

// ForwardForFile is Forward for a caller that ignores the status. An error of the host's is returned, and not sent.
func (x *Exchange) ForwardForFile() error {
	return x.proxy.forward(x.Writer, x.Request, func(response *http.Response) error {
		if response.StatusCode < http.StatusBadRequest {
			return nil
		}
		return &httpget.StatusError{URL: x.Request.URL.Host, Status: response.StatusCode}
	})
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, check func(*http.Response) error) (err error) {
	forwarder := httputil.ReverseProxy{
		// The query is put back, since it may be signed.
		Rewrite:        func(hop *httputil.ProxyRequest) { hop.Out.URL.RawQuery = hop.In.URL.RawQuery },
		Transport:      p.transport,
		ModifyResponse: check,
		FlushInterval:  -1,
		ErrorLog:       quiet(),
		ErrorHandler:   func(_ http.ResponseWriter, _ *http.Request, cause error) { err = cause },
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
