package proxy

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// Env returns the pairs that send a child through the proxy. Put them after any others.
func (p *Proxy) Env() []string {
	env := []string{shellenv.TrustVariable + "=" + p.trustFile}
	// These two do not read that variable. One that the user has set is left, since it may name more than we know.
	for _, name := range []string{"GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"} {
		if os.Getenv(name) == "" {
			env = append(env, name+"="+p.trustFile)
		}
	}
	set := func(name, value string) {
		env = append(env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	set("HTTPS_PROXY", p.url.String())
	exceptions := strings.FieldsFunc(p.user.NoProxy, func(r rune) bool { return r == ',' })
	kept := slices.DeleteFunc(slices.Clone(exceptions), p.exemptsOurs)
	if len(kept) == len(exceptions) && !p.opts.Sealed {
		return env
	}
	// The proxy itself now makes the exceptions that the child has lost, for plain HTTP too.
	set("NO_PROXY", strings.Join(kept, ","))
	if p.user.HTTPProxy != "" || p.opts.Sealed {
		set("HTTP_PROXY", p.url.String())
	}
	return env
}

// exemptsOurs reports whether an entry of NO_PROXY would lead a child round the proxy to a host that it must see.
func (p *Proxy) exemptsOurs(exception string) bool {
	config := httpproxy.Config{HTTPSProxy: p.url.String(), NoProxy: exception}
	return p.opts.Sealed || slices.ContainsFunc(p.opts.Hosts, func(host string) bool {
		return Sees(host) && !isProxied(config, host)
	})
}

// Sees reports whether a child's requests to a host can be sent to a proxy. Those to loopback never are.
func Sees(host string) bool { return isProxied(httpproxy.Config{HTTPSProxy: "proxy.invalid"}, host) }

func isProxied(config httpproxy.Config, host string) bool {
	through, _ := config.ProxyFunc()(&url.URL{Scheme: "https", Host: host}) // it fails only for plain HTTP under CGI
	return through != nil
}

// writeTrust joins the authority to all that a child would trust without it. The caller removes dir.
func (p *Proxy) writeTrust(authority []byte) (dir string, err error) {
	trusted, err := shellenv.Trusted(p.opts.CAFile)
	if err != nil {
		return "", err
	}
	dir, err = machine.MakeTempDir()
	if err != nil {
		return "", err
	}
	p.trustFile, err = filepath.Abs(filepath.Join(dir, "trusted.pem"))
	if err == nil {
		err = os.WriteFile(p.trustFile, slices.Concat(authority, trusted), 0o600)
	}
	if err != nil {
		os.RemoveAll(dir)
		return "", fmt.Errorf("write the certificates that the run trusts: %w", err)
	}
	return dir, nil
}
