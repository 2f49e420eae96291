// Package proxy is the HTTPS proxy that a tool is given for one run. It answers for a few hosts itself,
// and passes all else on unread, the way that it would have gone without it.
package proxy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// IsTrusted says whether this system lets planton name an authority for a child to trust.
// On the others, Go's programs ask the system's own store and nothing else.
const IsTrusted = runtime.GOOS != "darwin" && runtime.GOOS != "windows"

// Options say what a proxy does.
type Options struct {
	// Hosts are those that it answers for, as [download.ParseHost] writes them.
	Hosts []string
	// Answer is given their requests, each with a whole URL. After an error the connection is cut. No status
	// is sent, since some programs ignore it, and would take an error's empty body for an empty file.
	Answer func(*Exchange) error
	// Sealed refuses every other host.
	Sealed bool
	// Unreached hears of each other host that was refused, or could not be reached.
	Unreached func(host string, cause error)
	// CAFile, unless empty, has authorities that are trusted beside the system's.
	CAFile string
}

// Proxy is a running proxy. It outlives any context, since a tool that is interrupted still saves its state through it.
type Proxy struct {
	opts Options
	// user is the proxy of the user's own environment, and its exceptions.
	user      httpproxy.Config
	transport *http.Transport
	roots     *x509.CertPool
	url       *url.URL
	trustFile string

	// outer speaks to the tool as a proxy, and inner as the hosts.
	outer, inner *http.Server
	handover     *handover
	tls          *tls.Config

	lifetime context.Context
	end      context.CancelFunc
	cleanUp  func()
}

const headerTimeout = time.Minute

// Start listens on loopback. Other local users can reach the port, but cannot guess its password.
func Start(opts Options) (*Proxy, error) {
	p := &Proxy{opts: opts, user: *httpproxy.FromEnvironment()}
	var err error
	p.transport, err = httpget.NewTransport(httpget.TLSFiles{CA: opts.CAFile})
	if err != nil {
		return nil, err
	}
	p.roots = p.transport.TLSClientConfig.RootCAs
	p.transport.Proxy = func(r *http.Request) (*url.URL, error) { return p.user.ProxyFunc()(r.URL) }
	authority, leaf, err := newCertificates(opts.Hosts)
	if err != nil {
		return nil, fmt.Errorf("make the proxy's certificates: %w", err)
	}
	p.tls = &tls.Config{Certificates: []tls.Certificate{leaf}, MinVersion: tls.VersionTLS12}
	dir, err := p.writeTrust(authority)
	if err != nil {
		return nil, err
	}
	p.cleanUp = func() { os.RemoveAll(dir) }
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		p.cleanUp()
		return nil, fmt.Errorf("open a port for the proxy: %w", err)
	}
	p.serve(listener)
	return p, nil
}

func (p *Proxy) serve(listener net.Listener) {
	p.url = &url.URL{Scheme: "http", User: url.UserPassword("planton", rand.Text()), Host: listener.Addr().String()}
	p.lifetime, p.end = context.WithCancel(context.Background())
	p.handover = newHandover(p.lifetime, listener.Addr())
	p.outer = p.newServer(p.serveOuter)
	p.inner = p.newServer(p.serveInner)
	p.inner.ConnContext = withHost
	// Both end with Close.
	go func() { _ = p.outer.Serve(listener) }()
	go func() { _ = p.inner.Serve(p.handover) }()
}

func (p *Proxy) newServer(handler http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		BaseContext:       func(net.Listener) context.Context { return p.lifetime },
		ErrorLog:          quiet(),
	}
}

// quiet keeps net/http from the terminal, which is the tool's.
func quiet() *log.Logger { return log.New(io.Discard, "", 0) }

// Close cuts every connection.
func (p *Proxy) Close() {
	p.end()
	p.outer.Close()
	p.inner.Close()
	p.transport.CloseIdleConnections()
	p.cleanUp()
}

func (p *Proxy) serveOuter(w http.ResponseWriter, r *http.Request) {
	given := r.Header.Get("Proxy-Authorization")
	if subtle.ConstantTimeCompare([]byte(given), []byte(basic(p.url.User))) != 1 {
		w.Header().Set("Proxy-Authenticate", `Basic realm="planton"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		p.passPlain(w, r)
		return
	}
	host, _ := download.ParseHost(r.Host) // one that does not parse is none of ours
	if slices.Contains(p.opts.Hosts, host) {
		p.intercept(w, host)
		return
	}
	p.tunnel(w, r)
}

func basic(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

// cut ends a request with no answer, or with no end to one that has begun.
func cut() { panic(http.ErrAbortHandler) }
