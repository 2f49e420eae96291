package store

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func s3Error(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

// prepare does what a mirror does at start-up.
func prepare(t *testing.T, cfg S3Config) (*S3, error) {
	cfg.URL, cfg.Transport, cfg.Stall = "s3://"+tests3.Bucket, &http.Transport{}, time.Minute
	s, err := NewS3(cfg)
	if err != nil {
		return nil, err
	}
	t.Cleanup(s.Close)
	_, err = Prepare(t.Context(), s)
	return s, err
}

func staticKeys() *credentials.Credentials {
	return credentials.NewStaticV4(tests3.AccessKey, tests3.SecretKey, "")
}

// lockedMinIO starts a real MinIO in eu-west-1, whose bucket retains every object for a day.
func lockedMinIO(t *testing.T) string {
	address := tk.FreeAddress()
	cmd := exec.Command(tk.Need(t, "minio"), "server", "--quiet", "--address", address, t.TempDir())
	cmd.Env = []string{"HOME=" + t.TempDir(), "MINIO_ROOT_USER=" + tests3.AccessKey,
		"MINIO_ROOT_PASSWORD=" + tests3.SecretKey,
		"MINIO_SITE_REGION=eu-west-1", "MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CI_CD=on"}
	tk.Start(t, cmd, address)
	admin := tk.Must(minio.New(address, &minio.Options{Creds: staticKeys(), Region: "eu-west-1", MaxRetries: 1}))
	tk.Eventually(t, "MinIO makes a bucket", func() bool {
		return admin.MakeBucket(t.Context(), tests3.Bucket, minio.MakeBucketOptions{ObjectLocking: true}) == nil
	})
	tk.OK(t, admin.SetObjectLockConfig(t.Context(), tests3.Bucket, new(minio.Compliance), new(uint(1)),
		new(minio.Days)))
	return "http://" + address
}

// redirectingS3 answers as AWS does at the endpoint of a region that the bucket is not in.
func redirectingS3(t *testing.T, header string) string {
	bucket := tests3.Fake(t)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/s3/") {
			bucket.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Amz-Bucket-Region", header)
		s3Error(w, http.StatusMovedPermanently, "PermanentRedirect", "Use the specified endpoint.")
	})
}

func TestABucketInAnotherRegion(t *testing.T) {
	t.Setenv("AWS_REGION", "us-east-2")
	for name, start := range map[string]func(*testing.T) string{
		"MinIO": lockedMinIO,
		"AWS":   func(t *testing.T) string { return redirectingS3(t, "eu-west-1") },
	} {
		t.Run(name, func(t *testing.T) {
			endpoint := start(t)
			t.Run("is found", func(t *testing.T) {
				s, err := prepare(t, S3Config{Endpoint: endpoint, Credentials: staticKeys()})
				tk.OK(t, err)
				tk.Contains(t, tk.Must(s.Presign(t.Context(), "key", "")), "eu-west-1")
			})
			t.Run("corrects the setting", func(t *testing.T) {
				_, err := prepare(t, S3Config{Endpoint: endpoint, Region: "us-west-2", Credentials: staticKeys()})
				tk.Is(t, err, artifact.ErrUnavailable, "--s3-region eu-west-1")
			})
		})
	}
}

func TestARegionThatTheStoreDoesNotName(t *testing.T) {
	t.Setenv("AWS_REGION", "us-east-2")
	_, err := prepare(t, S3Config{Endpoint: redirectingS3(t, ""), Credentials: staticKeys()})
	tk.Is(t, err, artifact.ErrUnavailable, "--s3-region")
}

// checksumS3 refuses a PUT with no checksum, as AWS does under Object Lock. gofakes3 checks the sum.
func checksumS3(t *testing.T) string {
	bucket := tests3.Fake(t)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && r.Header.Get("Content-Md5") == "" {
			s3Error(w, http.StatusBadRequest, "InvalidRequest",
				"Content-MD5 OR x-amz-checksum- HTTP header is required")
			return
		}
		bucket.ServeHTTP(w, r)
	})
}

func TestABucketWithObjectLock(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{"MinIO": lockedMinIO, "AWS": checksumS3} {
		t.Run(name, func(t *testing.T) {
			s, err := prepare(t, S3Config{Endpoint: start(t), Region: "eu-west-1", Credentials: staticKeys()})
			tk.OK(t, err)
			for _, text := range []string{"", "first", "second"} {
				tk.OK(t, s.Put(t.Context(), "a/b", strings.NewReader(text), int64(len(text))))
				tk.Equal(t, "size", tk.Must(s.Stat(t.Context(), "a/b")).Size, int64(len(text)))
			}
			tk.OK(t, s.Delete(t.Context(), "a/b"))
			tk.Equal(t, "keys after a delete", len(tk.Must(Keys(t.Context(), s, "a/", ""))), 0)
		})
	}
}

// account stands in for AWS. Its STS lends the role "good" and no other, and its bucket admits that role alone.
type account struct {
	*testing.T
	home, s3 string
	// life is how long lent credentials last.
	life time.Duration
	lent atomic.Int64
}

const roleARN = "arn:aws:iam::123456789012:role/"

// newAccount leaves no source of credentials but the stand-in, and so no way to a metadata address.
func newAccount(t *testing.T) *account {
	a := &account{T: t, home: t.TempDir(), life: time.Hour}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	services := serve(t, a.sts)
	t.Setenv("HOME", a.home)
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(a.home, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(a.home, "credentials"))
	// The clients that fetch credentials ignore the general AWS_ENDPOINT_URL.
	for _, service := range []string{"STS", "SSO", "SSO_OIDC"} {
		t.Setenv("AWS_ENDPOINT_URL_"+service, services)
	}
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", services)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", services)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")

	bucket := tests3.Fake(t)
	a.s3 = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Security-Token") != "session" {
			s3Error(w, http.StatusForbidden, "AccessDenied", "Access Denied")
			return
		}
		bucket.ServeHTTP(w, r)
	})
	return a
}

func (a *account) sts(w http.ResponseWriter, r *http.Request) {
	action := r.FormValue("Action")
	if r.FormValue("RoleArn") != roleARN+"good" {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprintf(w, `<ErrorResponse><Error><Code>AccessDenied</Code>
			<Message>Not authorized to perform sts:%s</Message></Error></ErrorResponse>`, action)
		return
	}
	a.lent.Add(1)
	fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials>
		<AccessKeyId>lent</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken>
		<Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
		action, time.Now().Add(a.life).UTC().Format(time.RFC3339))
}

func (a *account) write(name, text string) string {
	return tk.WriteFile(a, filepath.Join(a.home, name), text)
}

func (a *account) useIRSA(role string) {
	a.Setenv("AWS_ROLE_ARN", roleARN+role)
	a.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", a.write("token", "id-token"))
}

func (a *account) useProfile(role string) {
	a.Setenv("AWS_PROFILE", "deploy")
	a.write("credentials", "[base]\naws_access_key_id = base\naws_secret_access_key = secret\n")
	a.write("config", "[profile deploy]\nsource_profile = base\nrole_arn = "+roleARN+role+"\n")
}

func (a *account) start() error {
	_, err := prepare(a.T, S3Config{Endpoint: a.s3})
	return err
}

func TestIRSAIsUsed(t *testing.T) {
	a := newAccount(t)
	a.useIRSA("good")
	tk.OK(t, a.start())
	tk.Equal(t, "times that credentials were lent", a.lent.Load(), 1)
}

func TestIRSACredentialsNearTheirEndAreRenewed(t *testing.T) {
	a := newAccount(t)
	a.life = time.Minute
	a.useIRSA("good")
	tk.OK(t, a.start())
	if lent := a.lent.Load(); lent < 2 {
		t.Errorf("credentials were lent %d times, want more than once", lent)
	}
}

func TestIRSAWithAWrongTrustPolicyIsExplained(t *testing.T) {
	a := newAccount(t)
	a.useIRSA("other")
	tk.Is(t, a.start(), artifact.ErrUnavailable, "Not authorized to perform sts:AssumeRoleWithWebIdentity",
		"trust policy")
}

func TestAProfilesRoleIsAssumed(t *testing.T) {
	a := newAccount(t)
	a.useProfile("good")
	tk.OK(t, a.start())
}

func TestAProfilesRefusedRoleIsExplained(t *testing.T) {
	a := newAccount(t)
	a.useProfile("other")
	tk.Is(t, a.start(), artifact.ErrUnavailable, "Not authorized to perform sts:AssumeRole", "trust policy")
}

func TestAProfileThatIsMissingIsNamed(t *testing.T) {
	a := newAccount(t)
	a.Setenv("AWS_PROFILE", "nowhere")
	tk.Contains(t, fmt.Sprint(a.start()), "nowhere", "AWS_PROFILE")
}

func TestAnExpiredSSOLoginIsExplained(t *testing.T) {
	a := newAccount(t)
	const portal = "https://sso.invalid/start"
	a.write("config", "[default]\nsso_start_url = "+portal+
		"\nsso_region = us-east-1\nsso_account_id = 1\nsso_role_name = r\n")
	login := `{"accessToken": "old", "expiresAt": "2020-01-01T00:00:00Z"}`
	a.write(fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte(portal))), login)
	tk.Is(t, a.start(), artifact.ErrUnavailable, "expired", "aws sso login")
}

func TestKeysInVariablesNeedNoProfile(t *testing.T) {
	a := newAccount(t)
	a.Setenv("AWS_PROFILE", "nowhere")
	a.Setenv("AWS_ACCESS_KEY_ID", "lent")
	a.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	a.Setenv("AWS_SESSION_TOKEN", "session")
	tk.OK(t, a.start())
}

func TestNoCredentialsAtAll(t *testing.T) {
	a := newAccount(t)
	a.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", "")
	tk.Is(t, a.start(), artifact.ErrUnavailable, "no AWS credentials were found", "AWS_EC2_METADATA_DISABLED")

	a.s3 = serve(t, tests3.Fake(t).ServeHTTP) // a store that asks for none
	tk.OK(t, a.start())
}
