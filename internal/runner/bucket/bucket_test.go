package bucket

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/tests3"
)

func setKeys(t *testing.T) {
	for _, pair := range tests3.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	for _, name := range []string{"AWS_PROFILE", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_CA_BUNDLE"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "none"))
}

func serve(t *testing.T, handler http.HandlerFunc) Bucket {
	setKeys(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return tk.Must(S3{Bucket: "b", Prefix: "/top/", Endpoint: server.URL}.Connect(t.Context()))
}

func keysOf(files []File) (keys []string) {
	for _, file := range files {
		keys = append(keys, file.Key)
	}
	return keys
}

func TestAListFollowsItsPagesAndLeapsOverWhatIsLeftOut(t *testing.T) {
	keys := []string{"other/a", "top/-first", "top/a", "top/b/", "top/b/c", "top/d", "top/e", "topmost"}
	for i := range 100 {
		keys = append(keys, fmt.Sprint("top/.pulumi/history/", i))
	}
	slices.Sort(keys)
	var requests atomic.Int64
	from := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		after := cmp.Or(r.FormValue("continuation-token"), r.FormValue("start-after"))
		left := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
			return key <= after || !strings.HasPrefix(key, r.FormValue("prefix"))
		})
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%t</IsTruncated>", len(left) > 2)
		for _, key := range left[:min(2, len(left))] {
			fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", key)
			after = key
		}
		fmt.Fprintf(w, "<NextContinuationToken>%s</NextContinuationToken></ListBucketResult>", after)
	})
	files := tk.Must(from.List(t.Context(), Filter{Except: []string{".pulumi"}}))
	tk.Equal(t, "the keys", fmt.Sprint(keysOf(files)), "[-first a b/c d e]")
	tk.Equal(t, "requests", requests.Load(), 4)
	tk.Equal(t, "files of history", len(tk.Must(from.List(t.Context(), Filter{Below: ".pulumi"}))), 100)
}

func TestAFailureIsNeverAShortList(t *testing.T) {
	for name, c := range map[string]struct {
		status       int
		body, region string
		kind         error
		words        string
	}{
		"no bucket": {404, "<Error><Code>NoSuchBucket</Code></Error>", "", fault.ErrInvalid, "there is no bucket b"},
		"denied":    {403, "<Error><Code>AccessDenied</Code></Error>", "", artifact.ErrRefused, "AccessDenied"},
		"elsewhere": {301, "", "eu-west-1", fault.ErrInvalid, "is in eu-west-1, not us-east-1"},
		"a website": {200, "<html></html>", "", artifact.ErrUnavailable, "check the endpoint"},
		"cut short": {200, "<ListBucketResult><Contents>", "", artifact.ErrUnavailable, "a list of files"},
		"no next page": {
			200, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>", "",
			artifact.ErrUnavailable, "breaks off",
		},
	} {
		t.Run(name, func(t *testing.T) {
			from := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("X-Amz-Bucket-Region", c.region)
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			_, err := from.List(t.Context(), Filter{})
			tk.Is(t, err, c.kind, c.words)
		})
	}
}

// Nothing is asked of these hosts.
func TestWhereABucketIs(t *testing.T) {
	setKeys(t)
	for want, at := range map[string]S3{
		"https://b.s3.us-east-1.amazonaws.com/":     {Bucket: "b"},
		"https://b.s3.cn-north-1.amazonaws.com.cn/": {Bucket: "b", Region: "cn-north-1"},
		"https://s3.eu-west-1.amazonaws.com/a.b/":   {Bucket: "a.b", Region: "eu-west-1"},
		"https://b.store.example/":                  {Bucket: "b", Endpoint: "https://store.example"},
		"http://store:9000/s3/b/":                   {Bucket: "b", Endpoint: "http://store:9000/s3/", PathStyle: true},
	} {
		tk.Equal(t, "the URL", tk.Must(at.Connect(t.Context())).(*s3).url, want)
	}
	_, err := S3{Bucket: "elsewhere.example/"}.Connect(t.Context())
	tk.Is(t, err, fault.ErrInvalid, "not a bucket's name")

	profile := "[profile p]\nservices = s\n[services s]\ns3 =\n  endpoint_url = http://127.0.0.1:1\n"
	t.Setenv("AWS_CONFIG_FILE", tk.WriteFile(t, filepath.Join(t.TempDir(), "config"), profile))
	from := tk.Must(S3{Bucket: "b", Profile: "p"}.Connect(t.Context()))
	tk.Equal(t, "the profile's URL", from.(*s3).url, "http://127.0.0.1:1/b/")
}

func TestAFolderIsListedThroughItsLinks(t *testing.T) {
	top, other := t.TempDir(), t.TempDir()
	tk.WriteFile(t, filepath.Join(top, "a", "one"), "1")
	tk.WriteFile(t, filepath.Join(top, "a", ".git", "left-out"), "")
	tk.WriteFile(t, filepath.Join(other, "two"), "2")
	for name, target := range map[string]string{"b": other, "loop": top, "dangling": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(top, name)); err != nil {
			t.Skip(err)
		}
	}
	files := tk.Must(Folder(top).List(t.Context(), Filter{Except: []string{".git"}}))
	tk.Equal(t, "the keys", fmt.Sprint(keysOf(files)), "[a/one b/two]")
	tk.Equal(t, "a file", string(tk.Must(Read(t.Context(), Folder(top), "b/two"))), "2")
	_, err := Read(t.Context(), Folder(top), "three")
	tk.Is(t, err, artifact.ErrAbsent)
}
