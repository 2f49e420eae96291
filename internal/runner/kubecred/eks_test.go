package kubecred

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

const (
	longTermKey  = "AKIALONGTERM"
	temporaryKey = "ASIATEMPORARY"
	sessionToken = "session/token+with=signs"
)

var (
	eksEnv       = env{providerVar: "aws_eks", eksClusterVar: "shop", eksRegionVar: "eu-west-1"}
	longTermEnv  = env{"AWS_ACCESS_KEY_ID": longTermKey, "AWS_SECRET_ACCESS_KEY": secret}
	temporaryEnv = longTermEnv.with(env{"AWS_ACCESS_KEY_ID": temporaryKey, "AWS_SESSION_TOKEN": sessionToken})

	shop = eksCluster{name: "shop", region: "eu-west-1", stsHost: "sts.eu-west-1.amazonaws.com"}
)

// eksCluster stands in for a cluster's aws-iam-authenticator, and for the STS that it asks.
type eksCluster struct{ name, region, stsHost string }

// authenticate returns the access key that signed a token.
func (c eksCluster) authenticate(t *testing.T, token string) (string, error) {
	presigned, err := c.decode(token)
	if err != nil {
		return "", err
	}
	if err := checkQuery(presigned.Query()); err != nil {
		return "", err
	}
	request := tk.Must(http.NewRequest(http.MethodGet, serve(t, c.getCallerIdentity)+presigned.RequestURI(), nil))
	request.Host = presigned.Host
	request.Header.Set("x-k8s-aws-id", c.name)
	response := tk.Must(http.DefaultClient.Do(request))
	defer response.Body.Close()
	body := strings.TrimSpace(string(tk.Must(io.ReadAll(response.Body))))
	if response.StatusCode != http.StatusOK {
		return "", errors.New(body)
	}
	return body, nil
}

func (c eksCluster) decode(token string) (*url.URL, error) {
	encoded, found := strings.CutPrefix(token, "k8s-aws-v1.")
	if !found {
		return nil, fmt.Errorf("got the token %q, want the prefix k8s-aws-v1", token)
	}
	decoded, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	want := "https://" + c.stsHost + "/?"
	if !strings.HasPrefix(string(decoded), want) {
		return nil, fmt.Errorf("got the URL %s, want it to start with %s", decoded, want)
	}
	return url.Parse(string(decoded))
}

func checkQuery(query url.Values) error {
	allowed := []string{
		"Action", "Version", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires",
		"X-Amz-Security-Token", "X-Amz-Signature", "X-Amz-SignedHeaders",
	}
	for name, values := range query {
		if !slices.Contains(allowed, name) || len(values) != 1 {
			return fmt.Errorf("got the parameter %s=%q, want one each of %v", name, values, allowed)
		}
	}
	fixed := map[string]string{
		"Action":          "GetCallerIdentity",
		"Version":         "2011-06-15",
		"X-Amz-Algorithm": "AWS4-HMAC-SHA256",
	}
	for name, want := range fixed {
		if query.Get(name) != want {
			return fmt.Errorf("%s: got %q, want %q", name, query.Get(name), want)
		}
	}
	signed := strings.Split(query.Get("X-Amz-SignedHeaders"), ";")
	if !slices.Contains(signed, "x-k8s-aws-id") {
		return fmt.Errorf("got the signed headers %v, want x-k8s-aws-id among them", signed)
	}
	expires, err := strconv.Atoi(query.Get("X-Amz-Expires"))
	if err != nil || expires < 0 || expires > 900 {
		return fmt.Errorf("X-Amz-Expires: got %q, want 0 to 900", query.Get("X-Amz-Expires"))
	}
	date, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	if err != nil || time.Since(date).Abs() > 15*time.Minute {
		return fmt.Errorf("X-Amz-Date: got %q, want a time within 15 minutes", query.Get("X-Amz-Date"))
	}
	return nil
}

func (c eksCluster) getCallerIdentity(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	key, _, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	sessions := map[string]string{longTermKey: "", temporaryKey: sessionToken}
	session, known := sessions[key]
	if !known || query.Get("X-Amz-Security-Token") != session {
		http.Error(w, "InvalidClientTokenId", http.StatusForbidden)
		return
	}
	if query.Get("X-Amz-Signature") != signatureV4(r, c.region) {
		http.Error(w, "SignatureDoesNotMatch", http.StatusForbidden)
		return
	}
	fmt.Fprint(w, key)
}

// signatureV4 works out a presigned request's signature without the SDK.
func signatureV4(r *http.Request, region string) string {
	query := r.URL.Query()
	query.Del("X-Amz-Signature")
	names := query.Get("X-Amz-SignedHeaders")
	headers := r.Header.Clone()
	headers.Set("Host", r.Host)

	lines := []string{r.Method, r.URL.Path, strings.ReplaceAll(query.Encode(), "+", "%20")}
	for name := range strings.SplitSeq(names, ";") {
		lines = append(lines, name+":"+headers.Get(name))
	}
	lines = append(lines, "", names, sha256Hex(""))
	canonical := strings.Join(lines, "\n")

	date := query.Get("X-Amz-Date")
	scope := []string{date[:8], region, "sts", "aws4_request"}
	key := []byte("AWS4" + secret)
	for _, part := range scope {
		key = hmacSHA256(key, part)
	}
	toSign := strings.Join([]string{"AWS4-HMAC-SHA256", date, strings.Join(scope, "/"), sha256Hex(canonical)}, "\n")
	return hex.EncodeToString(hmacSHA256(key, toSign))
}

func sha256Hex(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func hmacSHA256(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// assumeRole stands in for STS where it trades a web identity for temporary keys.
func assumeRole(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("WebIdentityToken") != "the-pod" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, "<ErrorResponse><Error><Code>ExpiredTokenException</Code></Error></ErrorResponse>")
		return
	}
	fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken>
<Expiration>2100-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
		temporaryKey, secret, sessionToken)
}

func webIdentityEnv(t *testing.T, stsURL, identity string) env {
	return env{
		"AWS_ENDPOINT_URL_STS":        stsURL,
		"AWS_ROLE_ARN":                "arn:aws:iam::123456789012:role/deploy",
		"AWS_WEB_IDENTITY_TOKEN_FILE": file(t, identity),
	}
}

// processEnv configures a credential_process that prints output.
func processEnv(t *testing.T, output string) env {
	helper := program(t, "helper", "echo '"+output+"'")
	return env{"PATH": "/bin", "AWS_CONFIG_FILE": file(t, "[default]\ncredential_process = "+helper+"\n")}
}

// roleKeys is what a container's agent and an instance's metadata service answer.
var roleKeys = fmt.Sprintf(
	`{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Token":%q,"Expiration":"2100-01-01T00:00:00Z"}`,
	temporaryKey, secret, sessionToken)

func instanceEnv(t *testing.T) env {
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /latest/api/token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
		fmt.Fprint(w, "session")
	})
	mux.Handle("GET /latest/meta-data/iam/security-credentials/{$}", answer(http.StatusOK, "deploy"))
	mux.Handle("GET /latest/meta-data/iam/security-credentials/deploy", answer(http.StatusOK, roleKeys))
	return env{"AWS_EC2_METADATA_SERVICE_ENDPOINT": serve(t, mux.ServeHTTP), "AWS_EC2_METADATA_DISABLED": "false"}
}

func TestEKSCredentials(t *testing.T) {
	profile := file(t, "[work]\naws_access_key_id = "+longTermKey+"\naws_secret_access_key = "+secret+"\n")
	printed := fmt.Sprintf(`{"Version":1,"AccessKeyId":%q,"SecretAccessKey":%q}`, longTermKey, secret)
	agent := serve(t, answer(http.StatusOK, roleKeys))
	tests := []struct {
		name string
		env  env
		want string
	}{
		{"long-term keys", longTermEnv, longTermKey},
		{"temporary keys", temporaryEnv, temporaryKey},
		{"keys without a home", longTermEnv.with(env{"HOME": ""}), longTermKey},
		{"keys and an inherited session", longTermEnv.with(env{"AWS_SESSION_TOKEN": "another"}), longTermKey},
		{"keys and an inherited profile", longTermEnv.with(env{"AWS_PROFILE": "absent"}), longTermKey},
		{"keys and an inherited region", longTermEnv.with(env{"AWS_REGION": "us-west-2"}), longTermKey},
		{"keys and a bucket's endpoint", longTermEnv.with(env{"AWS_ENDPOINT_URL": agent}), longTermKey},
		{"a profile", env{"AWS_PROFILE": "work", "AWS_SHARED_CREDENTIALS_FILE": profile}, longTermKey},
		{"a credential process", processEnv(t, printed), longTermKey},
		{"a web identity", webIdentityEnv(t, serve(t, assumeRole), "the-pod"), temporaryKey},
		{"a container's role", env{"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent}, temporaryKey},
		{"an instance's role", instanceEnv(t), temporaryKey},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, eksEnv.with(test.env))
			signer, err := shop.authenticate(t, wantToken(t, Plugin{}, 14*time.Minute))
			tk.OK(t, err)
			tk.Equal(t, "the signer", signer, test.want)
		})
	}
}

func TestEKSRegions(t *testing.T) {
	tests := []struct{ region, host string }{
		{"us-east-1", "sts.us-east-1.amazonaws.com"},
		{"ap-southeast-2", "sts.ap-southeast-2.amazonaws.com"},
		{"cn-northwest-1", "sts.cn-northwest-1.amazonaws.com.cn"},
		{"us-gov-west-1", "sts.us-gov-west-1.amazonaws.com"},
		{"eusc-de-east-1", "sts.eusc-de-east-1.amazonaws.eu"},
	}
	for _, test := range tests {
		t.Run(test.region, func(t *testing.T) {
			setEnv(t, eksEnv.with(longTermEnv).with(env{eksRegionVar: test.region}))
			cluster := eksCluster{name: "shop", region: test.region, stsHost: test.host}
			_, err := cluster.authenticate(t, wantToken(t, Plugin{}, 14*time.Minute))
			tk.OK(t, err)
		})
	}
}

func TestEKSClusterRejects(t *testing.T) {
	tests := []struct {
		name string
		env  env
		want string
	}{
		{"another cluster's name", env{eksClusterVar: "other"}, "SignatureDoesNotMatch"},
		{"a wrong secret", env{"AWS_SECRET_ACCESS_KEY": "wrong"}, "SignatureDoesNotMatch"},
		{"no session token", env{"AWS_SESSION_TOKEN": ""}, "InvalidClientTokenId"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, eksEnv.with(temporaryEnv).with(test.env))
			_, err := shop.authenticate(t, wantToken(t, Plugin{}, 14*time.Minute))
			tk.Equal(t, "the cluster's answer", fmt.Sprint(err), test.want)
		})
	}
}

func TestEKSFailures(t *testing.T) {
	sts := serve(t, assumeRole)
	down := serve(t, answer(http.StatusServiceUnavailable, ""))
	closed := "http://" + tk.FreeAddress()
	noIdentity := env{"AWS_WEB_IDENTITY_TOKEN_FILE": filepath.Join(t.TempDir(), "absent")}
	agent := serve(t, answer(http.StatusForbidden, `{"code":"AccessDenied","message":"not yours"}`))
	tests := []struct {
		name string
		env  env
		kind error
		want string
	}{
		{"no cluster", env{eksClusterVar: ""}, fault.ErrInvalid, "PLANTON_EKS_CLUSTER_NAME is not set"},
		{"no region", env{eksRegionVar: ""}, fault.ErrInvalid, "PLANTON_EKS_REGION is not set"},
		{"a zone for a region", env{eksRegionVar: "eu-west-1a"}, fault.ErrInvalid, "such as us-east-1"},
		{"a key alone", env{"AWS_ACCESS_KEY_ID": longTermKey}, fault.ErrInvalid, "without AWS_SECRET_ACCESS_KEY"},
		{"a secret alone", env{"AWS_SECRET_ACCESS_KEY": secret}, fault.ErrInvalid, "without AWS_ACCESS_KEY_ID"},
		{"no credentials", nil, artifact.ErrRefused, "found no credentials for AWS"},
		{"an absent profile", env{"AWS_PROFILE": "absent"}, fault.ErrInvalid, "check AWS_PROFILE"},
		{"a garbled process", processEnv(t, "key: "+secret), fault.ErrInvalid, "process output"},
		{"an absent identity", webIdentityEnv(t, sts, "").with(noIdentity), fault.ErrInvalid, "absent"},
		{"a refusing STS", webIdentityEnv(t, sts, secret), artifact.ErrRefused, "ExpiredTokenException"},
		{"a failing STS", webIdentityEnv(t, down, secret), artifact.ErrUnavailable, "503"},
		{"no STS", webIdentityEnv(t, closed, secret), artifact.ErrUnavailable, "Check the network"},
		{"a refusing agent", env{"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent}, artifact.ErrRefused, "not yours"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			setEnv(t, eksEnv.with(test.env))
			wantError(t, Plugin{}, test.kind, test.want)
		})
	}
}
