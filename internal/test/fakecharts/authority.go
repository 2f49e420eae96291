package fakecharts

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// authority signs a certificate for whichever name is asked for.
type authority struct {
	key  *ecdsa.PrivateKey
	root *x509.Certificate
}

func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(24 * time.Hour),
	}
}

func newAuthority() *authority {
	key := tk.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	root := template("fakecharts")
	root.IsCA = true
	root.BasicConstraintsValid = true
	root.KeyUsage = x509.KeyUsageCertSign
	signed := tk.Must(x509.CreateCertificate(rand.Reader, root, root, key.Public(), key))
	return &authority{key: key, root: tk.Must(x509.ParseCertificate(signed))}
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

func (a *authority) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name := cmp.Or(hello.ServerName, "localhost")
	leaf := template(name)
	leaf.DNSNames = []string{name}
	leaf.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	leaf.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	signed, err := x509.CreateCertificate(rand.Reader, leaf, a.root, a.key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: a.key}, err
}
