package kubecred

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	gkeKeyVar     = "PLANTON_GKE_SERVICE_ACCOUNT_KEY"
	gkeTokenVar   = "GOOGLE_OAUTH_ACCESS_TOKEN"
	gkeKeyFileVar = "GOOGLE_APPLICATION_CREDENTIALS"

	gkeScope = "https://www.googleapis.com/auth/cloud-platform"
)

var (
	googleKey = origin{
		cloud:      "Google",
		credential: "the key in " + gkeKeyVar,
		fix:        "Set it to the whole JSON text of a current key of an enabled service account",
	}
	googleChain = origin{
		cloud:      "Google",
		credential: "the application default credentials",
		fix: "Set " + gkeKeyVar + " or " + gkeTokenVar + ", point " + gkeKeyFileVar +
			" at a file, or run 'gcloud auth application-default login'",
	}
)

func gkeToken(ctx context.Context) (token, error) {
	key := os.Getenv(gkeKeyVar)
	if key != "" {
		return googleKeyToken(ctx, []byte(key))
	}
	given := os.Getenv(gkeTokenVar)
	if given != "" {
		return token{value: given}, nil
	}
	return googleChainToken(ctx)
}

func googleKeyToken(ctx context.Context, key []byte) (token, error) {
	// The decoder's own error would quote a part of the key.
	if !json.Valid(key) {
		return token{}, googleKey.failed(notSent, errors.New("it is not JSON"))
	}
	account, err := google.JWTConfigFromJSON(key, gkeScope)
	if err != nil {
		return token{}, googleKey.failed(notSent, err)
	}
	ctx, watcher := watchGoogle(ctx)
	got, err := account.TokenSource(ctx).Token()
	if err != nil {
		return token{}, googleKey.failed(watcher.last, err)
	}
	return token{value: got.AccessToken, expires: got.Expiry}, nil
}

func googleChainToken(ctx context.Context) (token, error) {
	ctx, watcher := watchGoogle(ctx)
	found, err := google.FindDefaultCredentials(ctx, gkeScope)
	if err != nil {
		return token{}, googleChain.missing(err)
	}
	got, err := found.TokenSource.Token()
	if err == nil {
		return token{value: got.AccessToken, expires: got.Expiry}, nil
	}
	// Without a file, the metadata server was asked, through a client that the watcher does not see.
	if found.JSON == nil {
		return token{}, metadataFailure(err)
	}
	return token{}, googleChain.failed(watcher.last, err)
}

func metadataFailure(err error) error {
	var noAccount metadata.NotDefinedError
	if errors.As(err, &noAccount) {
		return googleChain.missing(err)
	}
	var answered *metadata.Error
	if errors.As(err, &answered) {
		return googleChain.failed(outcome(answered.Code), err)
	}
	return googleChain.failed(unreachable, err)
}

// googleWatcher is a transport that notes how its last request ended.
type googleWatcher struct{ last outcome }

// watchGoogle returns a context under which Google's library sends its requests through the watcher.
func watchGoogle(ctx context.Context) (context.Context, *googleWatcher) {
	watcher := &googleWatcher{}
	return context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: watcher}), watcher
}

func (w *googleWatcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	w.last = outcomeOf(response, err)
	return response, err
}
