package kubecred

import (
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// outcome is how the last request for a token ended: an HTTP status, or one of the constants.
// It decides an error's kind, which the libraries lose when they flatten their errors into text.
type outcome int

const (
	notSent     outcome = 0
	unreachable outcome = -1
)

func outcomeOf(response *http.Response, err error) outcome {
	if err != nil {
		return unreachable
	}
	return outcome(response.StatusCode)
}

func (o outcome) refused() bool {
	if o == http.StatusRequestTimeout || o == http.StatusTooManyRequests {
		return false
	}
	return o >= 400 && o < 500
}

// origin describes, for errors, where a credential came from.
type origin struct {
	cloud      string // who is asked for the token
	credential string // what it is asked with
	fix        string // what to do when the credential is at fault
}

// failed explains a library's error.
func (o origin) failed(last outcome, cause error) error {
	detail := withoutSecrets(cause.Error())
	switch {
	case last == notSent:
		return fault.Invalid("%s cannot be used: %s\n%s", o.credential, detail, o.fix)
	case last.refused():
		return fault.Refused("%s refused %s: %s\n%s", o.cloud, o.credential, detail, o.fix)
	default:
		return fault.Unavailable("%s gave no token for %s: %s\nCheck the network and HTTPS_PROXY, then try again",
			o.cloud, o.credential, detail)
	}
}

// missing explains a chain that found nothing to sign in with.
func (o origin) missing(cause error) error {
	detail := withoutSecrets(cause.Error())
	return fault.New(fault.ErrUnauthenticated, "found no credentials for %s: %s\n%s", o.cloud, detail, o.fix)
}

const redacted = "[redacted]"

// secretVars are the variables whose values a server or a program might repeat in an error.
var secretVars = []string{
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
	gkeKeyVar, gkeTokenVar,
	aksSecretVar, aksTokenVar,
	"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER",
}

// withoutSecrets makes a library's message fit for a deployment's log.
// The patterns are compiled here, so that they cost planton's start-up nothing.
func withoutSecrets(message string) string {
	// Each library quotes the whole of an answer that it cannot parse, credentials included.
	unparsed := regexp.MustCompile(`(?s)(parse failed of process output|unable to parse \S+|json decode error).*`)
	message = unparsed.ReplaceAllString(message, "$1")

	// GOOGLE_APPLICATION_CREDENTIALS is often given a key in place of its path, and is then quoted as a file name.
	keyFile := os.Getenv(gkeKeyFileVar)
	if strings.Contains(keyFile, "{") {
		message = strings.ReplaceAll(message, keyFile, redacted)
	}

	for _, name := range secretVars {
		secret := os.Getenv(name)
		if secret == "" {
			continue
		}
		message = strings.ReplaceAll(message, secret, redacted)
		message = strings.ReplaceAll(message, url.QueryEscape(secret), redacted)
	}

	// These come from files, or from the answer itself, so only their shape is known.
	jwt := regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`)
	message = jwt.ReplaceAllString(message, redacted)
	field := regexp.MustCompile(`\b((?:access_token|refresh_token|subject_token|client_secret)(?:=|":\s*"))[^"&\s]+`)
	return field.ReplaceAllString(message, "${1}"+redacted)
}
