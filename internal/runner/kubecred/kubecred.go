// Package kubecred gets the bearer token of an EKS, GKE or AKS cluster, as a
// Kubernetes exec credential plugin does.
//
// A component writes a kubeconfig whose exec entry runs planton, and names the
// cluster and its credential in that entry's variables. The environment is
// therefore the only input: planton's settings are never read.
package kubecred

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	providerVar = "PLANTON_KUBE_CREDENTIAL_PROVIDER"

	// defaultTimeout bounds the whole attempt, because client-go waits for a plugin without limit.
	defaultTimeout = 30 * time.Second

	// assumedLifetime is reported for a token whose expiry is unknown.
	assumedLifetime = 10 * time.Minute
)

// ExecCredential is the document that client-go reads from a plugin's standard output.
type ExecCredential struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Status     Status `json:"status"`
}

// Status holds a bearer token, and the time at which client-go asks for another, in RFC 3339 and UTC.
type Status struct {
	Token               string `json:"token"`
	ExpirationTimestamp string `json:"expirationTimestamp"`
}

// Plugin gets credentials. Its zero value is ready to use.
type Plugin struct {
	// Timeout bounds one call of Credential. The default is 30 seconds.
	Timeout time.Duration

	// azureTransport lets a test answer for Entra, whose library asks a fixed host about every other one.
	azureTransport http.RoundTripper
}

type token struct {
	value   string
	expires time.Time // zero if unknown
}

type tokenSource func(context.Context) (token, error)

// Credential returns a token for the cluster that the environment describes.
// Its errors are fit to print: they hold no secret.
func (p Plugin) Credential(ctx context.Context) (ExecCredential, error) {
	provider := os.Getenv(providerVar)
	source, err := p.source(provider)
	if err != nil {
		return ExecCredential{}, err
	}
	got, err := p.await(ctx, provider, source)
	if err != nil {
		return ExecCredential{}, err
	}
	if got.value == "" {
		return ExecCredential{}, fault.Unavailable(
			"the token service for %s answered without a token: check for a proxy that answers in its place", provider)
	}
	if got.expires.IsZero() {
		got.expires = time.Now().Add(assumedLifetime)
	}
	return ExecCredential{
		APIVersion: "client.authentication.k8s.io/v1",
		Kind:       "ExecCredential",
		Status:     Status{Token: got.value, ExpirationTimestamp: got.expires.UTC().Format(time.RFC3339)},
	}, nil
}

func (p Plugin) source(provider string) (tokenSource, error) {
	switch provider {
	case "aws_eks":
		return eksToken, nil
	case "gcp_gke":
		return gkeToken, nil
	case "azure_aks":
		return p.aksToken, nil
	case "":
		return nil, fault.Invalid(
			"%s is not set: set it to aws_eks, gcp_gke or azure_aks in the kubeconfig's exec entry", providerVar)
	default:
		return nil, fault.Invalid("%s is %q: set it to aws_eks, gcp_gke or azure_aks", providerVar, provider)
	}
}

// await gives up on a source at the time-out. It does not wait for the source
// to notice, because Google's library takes no context for some of its requests.
func (p Plugin) await(ctx context.Context, provider string, source tokenSource) (token, error) {
	timeout := p.Timeout
	if timeout == 0 {
		timeout = defaultTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	type result struct {
		token token
		err   error
	}
	done := make(chan result, 1)
	go func() {
		got, err := source(ctx)
		done <- result{got, err}
	}()
	select {
	case r := <-done:
		if ctx.Err() == nil {
			return r.token, r.err
		}
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return token{}, ctx.Err()
	}
	return token{}, fault.Unavailable(
		"no token for %s came within %s: check the network, HTTPS_PROXY, and any sign-in that waits for an answer",
		provider, timeout)
}

// required returns a variable's value. meaning completes "set it to".
func required(name, meaning string) (string, error) {
	value := os.Getenv(name)
	if value == "" {
		return "", fault.Invalid("%s is not set: set it to %s", name, meaning)
	}
	return value, nil
}
