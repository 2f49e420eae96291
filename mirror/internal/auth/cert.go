package auth

import (
	"crypto/tls"
	"crypto/x509"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// verdictLife is how long a good certificate goes without being verified again.
const verdictLife = 10 * time.Second

// certVerifier checks client certificates. The handshake only proves that the client holds the
// key: if it checked the rest, a bad certificate would end the connection, anonymous reads and all.
type certVerifier struct {
	// roots is nil if the mirror has no tls-client-ca.
	roots *x509.CertPool
	good  *memo.Memo[artifact.Digest, bool]
	clock *clock.Clock
}

func newCertVerifier(caFile string, c *clock.Clock) (*certVerifier, error) {
	if caFile == "" {
		return &certVerifier{}, nil
	}
	v := &certVerifier{roots: x509.NewCertPool(), good: memo.New[artifact.Digest, bool](4096, c), clock: c}
	if err := httpget.AddCerts(v.roots, caFile); err != nil {
		return nil, err
	}
	return v, nil
}

// identify returns the holder of a connection's certificate, or else an anonymous caller.
func (v *certVerifier) identify(state *tls.ConnectionState) (wire.Caller, error) {
	if state == nil {
		return Anonymous, nil
	}
	if len(state.VerifiedChains) > 0 { // by the listener of a program that embeds the mirror
		return holder(state.VerifiedChains[0][0]), nil
	}
	if v.roots == nil || len(state.PeerCertificates) == 0 {
		return Anonymous, nil
	}
	if err := v.verify(state.PeerCertificates); err != nil {
		return Anonymous, fault.New(fault.ErrUnauthenticated,
			"the client certificate is not valid (%w): ask an operator for a new one", err)
	}
	return holder(state.PeerCertificates[0]), nil
}

func (v *certVerifier) verify(chain []*x509.Certificate) error {
	leaf := chain[0]
	key := verify.Bytes(leaf.Raw).Digest
	if _, ok := v.good.Get(key); ok {
		return nil
	}
	options := x509.VerifyOptions{
		CurrentTime:   v.clock.Now(),
		Roots:         v.roots,
		Intermediates: x509.NewCertPool(),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := leaf.Verify(options); err != nil {
		return err
	}
	v.good.Put(key, true, min(verdictLife, leaf.NotAfter.Sub(options.CurrentTime)))
	return nil
}

func holder(cert *x509.Certificate) wire.Caller {
	return wire.Caller{Name: "cert:" + cert.Subject.CommonName, Scope: wire.Read}
}
