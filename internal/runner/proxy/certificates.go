package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// validFor is longer than any run.
const validFor = 7 * 24 * time.Hour

// newCertificates returns an authority, as PEM, and the one certificate that it signs. The authority's key is
// gone when this returns, and the other is never written.
func newCertificates(hosts []string) (authority []byte, leaf tls.Certificate, err error) {
	authorityKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, leaf, err
	}
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, leaf, err
	}
	server := serverTemplate(hosts)
	issuer := authorityTemplate(server)
	issuerDER, err := x509.CreateCertificate(rand.Reader, issuer, issuer, authorityKey.Public(), authorityKey)
	if err != nil {
		return nil, leaf, err
	}
	issuer, err = x509.ParseCertificate(issuerDER) // only this one has the key's id
	if err != nil {
		return nil, leaf, err
	}
	serverDER, err := x509.CreateCertificate(rand.Reader, server, issuer, leafKey.Public(), authorityKey)
	if err != nil {
		return nil, leaf, err
	}
	leaf = tls.Certificate{Certificate: [][]byte{serverDER}, PrivateKey: leafKey}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuerDER}), leaf, nil
}

func serverTemplate(hosts []string) *x509.Certificate {
	now := time.Now()
	server := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"planton"}},
		NotBefore:   now.Add(-time.Hour),
		NotAfter:    now.Add(validFor),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		name := download.Hostname(host)
		if ip := net.ParseIP(name); ip != nil {
			server.IPAddresses = append(server.IPAddresses, ip.To4())
		} else if !slices.Contains(server.DNSNames, name) {
			server.DNSNames = append(server.DNSNames, name)
		}
	}
	return server
}

// authorityTemplate limits an authority to a server's names. An empty list would permit all.
func authorityTemplate(server *x509.Certificate) *x509.Certificate {
	authority := &x509.Certificate{
		Subject:                     pkix.Name{CommonName: "planton, for one run " + rand.Text()},
		NotBefore:                   server.NotBefore,
		NotAfter:                    server.NotAfter,
		KeyUsage:                    x509.KeyUsageCertSign,
		ExtKeyUsage:                 server.ExtKeyUsage,
		BasicConstraintsValid:       true,
		IsCA:                        true,
		MaxPathLenZero:              true,
		PermittedDNSDomainsCritical: true,
		PermittedDNSDomains:         append([]string{"invalid"}, server.DNSNames...),
		PermittedIPRanges:           []*net.IPNet{only(net.IPv4zero.To4())},
	}
	for _, ip := range server.IPAddresses {
		authority.PermittedIPRanges = append(authority.PermittedIPRanges, only(ip))
	}
	// To permit a name is to permit all below it.
	for _, name := range server.DNSNames {
		isBelow := func(other string) bool { return strings.HasSuffix(other, "."+name) }
		if !slices.ContainsFunc(server.DNSNames, isBelow) {
			authority.ExcludedDNSDomains = append(authority.ExcludedDNSDomains, "."+name)
		}
	}
	return authority
}

func only(ip net.IP) *net.IPNet { return &net.IPNet{IP: ip, Mask: net.CIDRMask(32, 32)} }
