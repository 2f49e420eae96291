package origin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

type signingKey struct {
	Armor string `json:"ascii_armor"`
}

// checkSignature has OpenTofu's rules: only its own registry may lack a key, and a key that has expired only warns.
func (api registryAPI) checkSignature(ctx context.Context, subject string, answer packageAnswer, sums []byte) error {
	keys := answer.Keys.GPG
	if len(keys) == 0 && api.settings.AllowUnsigned {
		return nil
	}
	if len(keys) == 0 {
		const format = "the registry has no key to check the signature of %s: " +
			"to take it on its checksum alone, set allow-unsigned for %s under registries"
		return fault.Corrupt(format, subject, api.provider.Host)
	}
	signature, err := api.readFile(ctx, answer.SignatureURL)
	if err != nil {
		return err
	}
	err = verifyWithAny(keys, sums, signature)
	if isExpiry(err) {
		api.origins.warn(fmt.Sprintf("The signature of %s is right, but it or its key has expired", subject))
		return nil
	}
	if err != nil {
		const format = "the signature of %s is not valid for the registry's key (%s): " +
			"choose another version, and tell the publisher"
		return fault.Corrupt(format, subject, err.Error())
	}
	return nil
}

// verifyWithAny succeeds if one of the keys made the signature. Otherwise it gives the most telling failure.
func verifyWithAny(keys []signingKey, text, signature []byte) error {
	failure := pgperrors.ErrUnknownIssuer
	for _, key := range keys {
		err := key.verify(text, signature)
		if err == nil {
			return nil
		}
		if !errors.Is(err, pgperrors.ErrUnknownIssuer) && !isExpiry(failure) {
			failure = err
		}
	}
	return failure
}

func (k signingKey) verify(text, signature []byte) error {
	ring, err := openpgp.ReadArmoredKeyRing(strings.NewReader(k.Armor))
	if err != nil {
		return fmt.Errorf("the key cannot be read: %w", err)
	}
	_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(text), bytes.NewReader(signature), nil)
	return err
}

// isExpiry picks the errors that are reported only of a signature which matches, by a key that is not revoked.
func isExpiry(err error) bool {
	return errors.Is(err, pgperrors.ErrKeyExpired) || errors.Is(err, pgperrors.ErrSignatureExpired)
}
