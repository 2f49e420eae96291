package proxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
)

var errSealed = errors.New("no other host may be reached")

// tunnel joins the tool to a host, and reads nothing of what they say.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := p.reach(r.Context(), r.Host)
	if err != nil {
		p.noteUnreached(r, r.Host, err)
		w.WriteHeader(http.StatusBadGateway) // no client takes the answer to a CONNECT for a file
		return
	}
	defer far.Close()
	near, err := establish(w)
	if err != nil {
		return
	}
	defer near.Close()
	closeBoth := func() {
		near.Close()
		far.Close()
	}
	defer context.AfterFunc(p.lifetime, closeBoth)()

	var directions sync.WaitGroup
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		directions.Go(func() {
			if err := pour(ends[0], ends[1]); err != nil {
				closeBoth()
			}
		})
	}
	directions.Wait()
}

// pour copies one direction, and passes its end on. The other may have more to say.
func pour(to, from net.Conn) error {
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return closeWrite(to)
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// passPlain passes on a request that is not encrypted.
func (p *Proxy) passPlain(w http.ResponseWriter, r *http.Request) {
	err := errSealed
	if !p.opts.Sealed {
		err = p.forward(w, r, nil)
	}
	if err != nil {
		p.noteUnreached(r, "http://"+r.Host, err)
		cut()
	}
}

func (p *Proxy) noteUnreached(r *http.Request, host string, cause error) {
	if p.opts.Unreached != nil && r.Context().Err() == nil {
		p.opts.Unreached(host, cause)
	}
}

// establish accepts a CONNECT, and takes its connection from the server.
func establish(w http.ResponseWriter) (net.Conn, error) {
	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		conn.Close()
		return nil, err
	}
	return withUnread(conn, buffer.Reader), nil
}
