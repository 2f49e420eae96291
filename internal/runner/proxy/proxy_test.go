package proxy_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// child is what a process with the proxy's environment would have.
type child struct {
	env    map[string]string
	client *http.Client
}

func start(t *testing.T, opts proxy.Options, userEnv ...string) child {
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	for _, pair := range userEnv {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	p := tk.Must(proxy.Start(opts))
	t.Cleanup(p.Close)
	c := child{env: map[string]string{}}
	for _, pair := range p.Env() {
		name, value, _ := strings.Cut(pair, "=")
		c.env[name] = value
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(tk.Must(os.ReadFile(c.env["SSL_CERT_FILE"])))
	transport := &http.Transport{Proxy: http.ProxyURL(c.proxyURL()), TLSClientConfig: &tls.Config{RootCAs: roots}}
	c.client = &http.Client{Transport: transport}
	return c
}

func (c child) proxyURL() *url.URL { return tk.Must(url.Parse(c.env["HTTPS_PROXY"])) }

// get ignores the status, as the YAML fetchers do.
func (c child) get(target string) (string, error) {
	response, err := c.client.Get(target)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func echoURL(x *proxy.Exchange) error {
	_, err := io.WriteString(x.Writer, x.Request.URL.String())
	return err
}

// newOrigin serves as example.com and as 127.0.0.1.
func newOrigin(t *testing.T) (server *httptest.Server, caFile string) {
	server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "origin ", r.URL.RawQuery, r.Header.Get("Proxy-Authorization"), r.Header.Get("X-Forwarded-For"))
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return server, tk.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), authority)
}

// newUsersProxy leads every tunnel to one address, and answers plain requests itself.
func newUsersProxy(t *testing.T, to net.Addr, asked *tk.Log) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		fmt.Fprintln(asked, r.Method, r.Host)
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, "the user's proxy")
			return
		}
		far := tk.Must(net.Dial("tcp", to.String()))
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(server.Close)
	return "http://u:p@" + server.Listener.Addr().String()
}

func TestItAnswersForItsHosts(t *testing.T) {
	hosts := []string{"charts.test", "eu.charts.test", "registry.test:5000", "192.0.2.1"}
	c := start(t, proxy.Options{Hosts: hosts, Answer: echoURL})
	for _, host := range hosts {
		tk.Equal(t, host, tk.Must(c.get("https://"+host+"/a?b")), "https://"+host+"/a?b")
	}
	tk.Equal(t, "another spelling", tk.Must(c.get("https://Charts.test:443/a")), "https://charts.test/a")
}

func TestAFailureIsNeverAnEmptyFile(t *testing.T) {
	c := start(t, proxy.Options{Hosts: []string{"files.test"}, Answer: func(x *proxy.Exchange) error {
		if x.Request.URL.Path == "/half" {
			fmt.Fprint(x.Writer, "kind: One\n---\n")
			tk.OK(t, http.NewResponseController(x.Writer).Flush())
		}
		return errors.New("the mirror is away")
	}})
	for _, path := range []string{"/none", "/half"} {
		if body, err := c.get("https://files.test" + path); err == nil {
			t.Errorf("%s was read as a whole file: %q", path, body)
		}
	}
}

func TestItsAuthorityIsLimitedToItsHosts(t *testing.T) {
	c := start(t, proxy.Options{Hosts: []string{"charts.test:8443"}})
	block, _ := pem.Decode(tk.Must(os.ReadFile(c.env["SSL_CERT_FILE"])))
	authority := tk.Must(x509.ParseCertificate(block.Bytes))
	limits := fmt.Sprint(authority.PermittedDNSDomainsCritical, authority.PermittedDNSDomains,
		authority.ExcludedDNSDomains, authority.PermittedIPRanges)
	tk.Equal(t, "limits", limits, "true [invalid charts.test] [.charts.test] [0.0.0.0/32]")

	written := tk.Must(os.ReadDir(filepath.Dir(c.env["SSL_CERT_FILE"])))
	tk.Equal(t, "files", len(written), 1)
	tk.Lacks(t, string(tk.Must(os.ReadFile(c.env["SSL_CERT_FILE"]))), "PRIVATE KEY")
}

func TestAnotherUserCannotUseIt(t *testing.T) {
	c := start(t, proxy.Options{Hosts: []string{"charts.test"}, Answer: echoURL})
	for _, request := range []string{
		"CONNECT charts.test:443 HTTP/1.1\r\nHost: charts.test:443\r\n",
		"CONNECT other.test:443 HTTP/1.1\r\nHost: other.test:443\r\nProxy-Authorization: Basic cGxhbnRvbjo=\r\n",
		"GET http://other.test/ HTTP/1.1\r\nHost: other.test\r\n",
	} {
		conn := tk.Must(net.Dial("tcp", c.proxyURL().Host))
		fmt.Fprint(conn, request+"\r\n")
		response := tk.Must(http.ReadResponse(bufio.NewReader(conn), nil))
		tk.Equal(t, request, response.StatusCode, http.StatusProxyAuthRequired)
		conn.Close()
	}
}

func TestOtherHostsKeepTheirOwnCertificateAndTheUsersProxy(t *testing.T) {
	origin, caFile := newOrigin(t)
	var asked tk.Log
	users := newUsersProxy(t, origin.Listener.Addr(), &asked)
	c := start(t, proxy.Options{Hosts: []string{"charts.test"}, CAFile: caFile}, "HTTPS_PROXY="+users)

	for _, target := range []string{"https://example.com", origin.URL} {
		response := tk.Must(c.client.Get(target))
		response.Body.Close()
		tk.Equal(t, "the origin's certificate", response.TLS.PeerCertificates[0].Equal(origin.Certificate()), true)
	}
	tk.Equal(t, "what the user's proxy saw", asked.String(), "CONNECT example.com:443\n")
}

func TestAForwardedRequestIsUnchanged(t *testing.T) {
	origin, caFile := newOrigin(t)
	users := newUsersProxy(t, origin.Listener.Addr(), &tk.Log{})
	opts := proxy.Options{Hosts: []string{"example.com"}, Answer: (*proxy.Exchange).Forward, CAFile: caFile}
	c := start(t, opts, "HTTPS_PROXY="+users)
	tk.Equal(t, "answer", tk.Must(c.get("https://example.com/?b=1;a=2")), "origin b=1;a=2")

	c = start(t, opts, "HTTPS_PROXY="+strings.Replace(users, "u:p@", "", 1))
	if body, err := c.get("https://example.com/"); err == nil {
		t.Errorf("a host that was not reached gave %q", body)
	}
}

func TestNoProxyLosesOnlyWhatWouldHideItsHosts(t *testing.T) {
	opts := proxy.Options{Hosts: []string{"charts.corp.test"}}
	users := newUsersProxy(t, nil, &tk.Log{})

	c := start(t, opts, "HTTP_PROXY="+users, "NO_PROXY=10.0.0.0/8,cluster.test")
	tk.Equal(t, "NO_PROXY and HTTP_PROXY", c.env["NO_PROXY"]+c.env["HTTP_PROXY"], "")

	c = start(t, opts, "HTTP_PROXY="+users, "no_proxy=10.0.0.0/8, .corp.test,cluster.test,*")
	tk.Equal(t, "NO_PROXY", c.env["NO_PROXY"], "10.0.0.0/8,cluster.test")
	tk.Equal(t, "no_proxy", c.env["no_proxy"], c.env["NO_PROXY"])
	tk.Equal(t, "HTTP_PROXY", c.env["HTTP_PROXY"], c.env["HTTPS_PROXY"])

	c = start(t, opts, "HTTP_PROXY="+users, "NO_PROXY=.corp.test")
	tk.Equal(t, "plain HTTP", tk.Must(c.get("http://other.test/")), "the user's proxy")
}

func TestWhatIsNotReachedIsNamed(t *testing.T) {
	origin, caFile := newOrigin(t)
	var unreached tk.Log
	note := func(host string, cause error) { fmt.Fprintln(&unreached, host, cause) }

	sealed := start(t, proxy.Options{Sealed: true, Unreached: note, CAFile: caFile}, "NO_PROXY=cluster.test")
	tk.Equal(t, "NO_PROXY", sealed.env["NO_PROXY"], "")
	users := strings.Replace(newUsersProxy(t, nil, &tk.Log{}), "u:p", "u:hunter2", 1)
	refused := start(t, proxy.Options{Unreached: note}, "HTTPS_PROXY="+users)
	for target, c := range map[string]child{origin.URL: sealed, "http://a.test": sealed, "https://b.test": refused} {
		if body, err := c.get(target); err == nil {
			t.Errorf("%s gave %q", target, body)
		}
	}
	tk.Contains(t, unreached.String(), origin.Listener.Addr().String()+" no other host", "http://a.test no other host",
		"b.test:443 the proxy", "407")
	tk.Lacks(t, unreached.String(), "hunter2")
}
