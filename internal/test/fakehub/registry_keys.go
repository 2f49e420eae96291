package fakehub

import (
	"bytes"
	"strings"
	"sync"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// signer is a publisher's GPG key. It was made, and signs, in 1999: before even a synctest bubble's time.
type signer struct {
	entity *openpgp.Entity
	config *packet.Config
}

var (
	publisher       = sync.OnceValue(func() signer { return newSigner(0) })
	lapsedPublisher = sync.OnceValue(func() signer { return newSigner(time.Hour) })
	stranger        = sync.OnceValue(func() signer { return newSigner(0) })
)

// newSigner takes a life of zero for no end.
func newSigner(life time.Duration) signer {
	config := &packet.Config{
		Algorithm:       packet.PubKeyAlgoEdDSA, // an RSA key takes seconds to make
		KeyLifetimeSecs: uint32(life.Seconds()),
		Time:            func() time.Time { return time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC) },
	}
	entity, err := openpgp.NewEntity("A publisher", "", "publisher@example.com", config)
	if err != nil {
		panic(err)
	}
	return signer{entity: entity, config: config}
}

func (s signer) publicKey() string {
	var out strings.Builder
	// Writes to memory do not fail.
	w, _ := armor.Encode(&out, openpgp.PublicKeyType, nil)
	_ = s.entity.Serialize(w)
	_ = w.Close()
	return out.String()
}

func (s signer) sign(text string) []byte {
	var out bytes.Buffer
	if err := openpgp.DetachSign(&out, s.entity, strings.NewReader(text), s.config); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// listedSigner returns the key that the registry gives for a provider.
func listedSigner(quirk Quirk) signer {
	if quirk == ExpiredKey {
		return lapsedPublisher()
	}
	return publisher()
}

func signature(sums string, quirk Quirk) []byte {
	switch quirk {
	case WrongSignature:
		return publisher().sign(sums + "and more")
	case OtherSigner:
		return stranger().sign(sums)
	}
	return listedSigner(quirk).sign(sums)
}
