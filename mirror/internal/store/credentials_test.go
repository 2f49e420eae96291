package store

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// machineRole passes for the machine's role, and asks nobody.
type machineRole struct {
	keys aws.Credentials
	err  error
}

func (m *machineRole) Retrieve(context.Context) (aws.Credentials, error) { return m.keys, m.err }

func (m *machineRole) IsCredentialsProvider(kind aws.CredentialsProvider) bool {
	_, ok := kind.(*ec2rolecreds.Provider)
	return ok
}

var errNoRole = errors.New("no role")

func TestAMachineWithNoRoleLooksAgainAfterFiveMinutes(t *testing.T) {
	chain := &awsChain{source: &machineRole{err: errNoRole}, clock: &clock.Clock{}}
	tk.Equal(t, "the signer", tk.Must(chain.Retrieve()).SignerType, credentials.SignatureAnonymous)
	chain.clock.Advance(4 * time.Minute)
	tk.Equal(t, "expired before", chain.IsExpired(), false)
	chain.clock.Advance(2 * time.Minute)
	tk.Equal(t, "expired after", chain.IsExpired(), true)
}

func TestCredentialsLastUntilTheirEnd(t *testing.T) {
	keys := aws.Credentials{CanExpire: true, Expires: time.Now().Add(time.Hour)}
	chain := &awsChain{source: &machineRole{keys: keys}, clock: &clock.Clock{}}
	tk.Must(chain.Retrieve())
	chain.clock.Advance(59 * time.Minute)
	tk.Equal(t, "expired before", chain.IsExpired(), false)
	chain.clock.Advance(2 * time.Minute)
	tk.Equal(t, "expired after", chain.IsExpired(), true)
}

func TestARoleThatOnceAnsweredNeverTurnsAnonymous(t *testing.T) {
	role := &machineRole{}
	chain := &awsChain{source: role}
	tk.Must(chain.Retrieve())
	role.err = errNoRole
	_, err := chain.Retrieve()
	tk.Is(t, err, errNoRole)
}
