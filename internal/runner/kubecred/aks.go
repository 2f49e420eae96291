package kubecred

import (
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	aksTokenVar  = "PLANTON_AKS_ACCESS_TOKEN"
	aksTenantVar = "PLANTON_AKS_TENANT_ID"
	aksClientVar = "PLANTON_AKS_CLIENT_ID"
	aksSecretVar = "PLANTON_AKS_CLIENT_SECRET"

	// aksScope names the application that every AKS cluster expects as a token's audience.
	aksScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"
)

var (
	azureSecret = origin{
		cloud:      "Microsoft Entra",
		credential: "the service principal",
		fix:        "Check " + aksTenantVar + " and " + aksClientVar + ", and that " + aksSecretVar + " is current",
	}
	azureChain = origin{
		cloud:      "Azure",
		credential: "the default Azure credential chain",
		fix: "Set " + aksTokenVar + ", or " + aksSecretVar + " with its tenant and client, " +
			"check the AZURE_* variables, or run 'az login'",
	}
)

func (p Plugin) aksToken(ctx context.Context) (token, error) {
	given := os.Getenv(aksTokenVar)
	secret := os.Getenv(aksSecretVar)
	switch {
	case given != "" && secret != "":
		return token{}, fault.Invalid("%s and %s are both set: keep one of them", aksTokenVar, aksSecretVar)
	case given != "":
		return token{value: given}, nil
	case secret != "":
		return p.azureSecretToken(ctx, secret)
	default:
		return p.azureChainToken(ctx)
	}
}

func (p Plugin) azureSecretToken(ctx context.Context, secret string) (token, error) {
	tenant, err := required(aksTenantVar, "the tenant that "+aksSecretVar+" belongs to")
	if err != nil {
		return token{}, err
	}
	client, err := required(aksClientVar, "the application that "+aksSecretVar+" belongs to")
	if err != nil {
		return token{}, err
	}
	watcher := &azureWatcher{}
	options := &azidentity.ClientSecretCredentialOptions{ClientOptions: p.azureOptions(watcher)}
	principal, err := azidentity.NewClientSecretCredential(tenant, client, secret, options)
	if err != nil {
		return token{}, azureSecret.failed(notSent, err)
	}
	got, err := principal.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{aksScope}})
	if err != nil {
		return token{}, azureSecret.failed(watcher.last, err)
	}
	return token{value: got.Token, expires: got.ExpiresOn}, nil
}

func (p Plugin) azureChainToken(ctx context.Context) (token, error) {
	watcher := &azureWatcher{}
	chain, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: p.azureOptions(watcher),
		TenantID:      os.Getenv(aksTenantVar), // for a person who is signed in to several
	})
	if err != nil {
		return token{}, azureChain.failed(notSent, err)
	}
	got, err := chain.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{aksScope}})
	if err == nil {
		return token{value: got.Token, expires: got.ExpiresOn}, nil
	}
	// The chain has this error only if one of its links had something to try.
	var tried *azidentity.AuthenticationFailedError
	if errors.As(err, &tried) {
		return token{}, azureChain.failed(watcher.last, err)
	}
	return token{}, azureChain.missing(err)
}

func (p Plugin) azureOptions(watcher *azureWatcher) azcore.ClientOptions {
	options := azcore.ClientOptions{PerCallPolicies: []policy.Policy{watcher}}
	if p.azureTransport != nil {
		options.Transport = &http.Client{Transport: p.azureTransport}
	}
	return options
}

// azureWatcher is a pipeline policy that notes how its last request ended.
type azureWatcher struct{ last outcome }

func (w *azureWatcher) Do(request *policy.Request) (*http.Response, error) {
	response, err := request.Next()
	w.last = outcomeOf(response, err)
	return response, err
}
