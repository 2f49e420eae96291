package downloader

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

var app = fakecharts.Chart{Name: "app", Version: "1.0.0"}

func newInternet(t *testing.T) *fakecharts.Internet {
	web := fakecharts.New(t)
	web.Use(t)
	return web
}

func connect(t *testing.T, web *fakecharts.Internet, bounds *Bounds) *Downloader {
	d := New(Options{Transport: tk.Must(httpget.NewTransport(httpget.TLSFiles{CA: web.CAFile})), Bounds: bounds})
	t.Cleanup(d.Close)
	return d
}

func read(t *testing.T, d *Downloader, address string) (string, error) {
	answer, err := d.Open(t.Context(), Question{Address: tk.Must(download.Parse(address)), Once: true})
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	data, err := io.ReadAll(answer.Body)
	return string(data), err
}

func TestWhatHasNotChangedIsNotSentAgain(t *testing.T) {
	web := newInternet(t)
	d := connect(t, web, nil)
	web.Handle("https://files.test/dated.yaml", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader("kind: A"))
	}))
	for _, address := range []download.Address{
		web.PutChart("https://charts.test", app).Index,
		web.Push("oci://registry.test/charts", app),
		tk.Must(download.Parse("https://files.test/dated.yaml")),
	} {
		first := tk.Must(d.Open(t.Context(), Question{Address: address}))
		first.Body.Close()
		_, err := d.Open(t.Context(), Question{Address: address, Known: first.Validators})
		tk.Is(t, err, ErrUnchanged)
	}
}

func TestAnAnswerThatCannotBeTheFileIsCorrupt(t *testing.T) {
	web := newInternet(t)
	d := connect(t, web, nil)
	for _, file := range []string{"a-1.0.0.tgz", "index.yaml", "crds.yaml"} {
		for _, body := range []string{
			"", " \n", "<!DOCTYPE html><title>a: b</title>", "Not Found", `{"message": "slow down"}`,
			"<Error><Code>NoSuchKey</Code></Error>",
		} {
			web.Put("https://files.test/"+file, []byte(body))
			_, err := read(t, d, "https://files.test/"+file)
			tk.Is(t, err, artifact.ErrCorrupt, file)
		}
	}
}

func TestAnOutageIsNeverAbsent(t *testing.T) {
	web := newInternet(t)
	d := connect(t, web, nil)
	tag := web.Push("oci://registry.test/charts", app).String()
	for _, address := range []string{"https://files.test/a.yaml", "oci://registry.test/charts/app:9"} {
		_, err := read(t, d, address)
		tk.Is(t, err, artifact.ErrAbsent)
	}
	web.Handle("https://registry.test/v2/charts/app/blobs/"+verify.Bytes(app.Archive()).Digest.String(), nil)
	_, err := read(t, d, tag)
	tk.Is(t, err, artifact.ErrUnavailable)
	web.Handle("https://registry.test/token", nil)
	_, err = read(t, d, tag)
	tk.Is(t, err, artifact.ErrUnavailable)
	web.SetDown(true)
	_, err = read(t, d, "https://files.test/a.yaml")
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestTagsAreWholeAndSorted(t *testing.T) {
	web := newInternet(t)
	for _, version := range []string{"3.0.0", "1.0.0", "5.0.0", "2.0.0", "4.0.0"} {
		web.Push("oci://registry.test/charts", fakecharts.Chart{Name: "app", Version: version})
	}
	got := tk.Must(read(t, connect(t, web, nil), "oci://registry.test/charts/app"))
	tk.Equal(t, "tags", got, `{"name":"charts/app","tags":["1.0.0","2.0.0","3.0.0","4.0.0","5.0.0"]}`)
}

func TestOnlyTheChartThatIsNamedComesFromARegistry(t *testing.T) {
	web := newInternet(t)
	d := connect(t, web, nil)
	web.Push("oci://registry.test/charts", app)
	const manifests = "https://registry.test/v2/charts/app/manifests/"
	web.Put(manifests+"image", []byte(`{"config":{"mediaType":"application/vnd.oci.image.config.v1+json"}}`))
	_, err := read(t, d, "oci://registry.test/charts/app:image")
	tk.Is(t, err, artifact.ErrRefused, "not a Helm chart")
	other := verify.Bytes([]byte("other")).Digest.String()
	web.Put(manifests+other, app.Manifest())
	_, err = read(t, d, "oci://registry.test/charts/app@"+other)
	tk.Is(t, err, artifact.ErrCorrupt)
}

func TestRedirectsStayWithinBounds(t *testing.T) {
	web := newInternet(t)
	allowed := tk.Must(download.ParseAllowlist([]string{"other.test/ok"}))
	d := connect(t, web, &Bounds{Allowed: allowed, RedirectHosts: []string{"*.cdn.test", "localhost"}})
	const first = "https://files.test/a.yaml"
	for _, target := range []string{"https://files.test/b", "https://other.test/ok/b", "https://eu.cdn.test/b"} {
		web.Put(target, []byte("kind: A"))
		web.Redirect(first, target+"?signature=1")
		tk.Equal(t, target, tk.Must(read(t, d, first)), "kind: A")
	}
	for target, advice := range map[string]string{
		"https://other.test/b":           "redirect-host",
		"https://other.test/ok/%2e%2e/b": "redirect-host",
		"http://files.test/b":            "not followed",
		"https://" + strings.Replace(web.Address, "127.0.0.1", "localhost", 1) + "/b": "--private-host localhost",
	} {
		web.Redirect(first, target)
		web.Reset()
		_, err := read(t, d, first)
		tk.Contains(t, fmt.Sprint(err), advice)
		tk.Equal(t, "requests", len(web.Requests()), 1)
	}
}

func TestATokenRealmAndABlobStayWithinBounds(t *testing.T) {
	web := newInternet(t)
	d := connect(t, web, &Bounds{})
	tag := web.Push("oci://registry.test/charts", app).String()
	blob := "https://registry.test/v2/charts/app/blobs/" + verify.Bytes(app.Archive()).Digest.String()
	web.Redirect(blob, "https://elsewhere.test/blob")
	_, err := read(t, d, tag)
	tk.Is(t, err, artifact.ErrUnavailable, "elsewhere.test", "redirect-host")
	web.Handle("https://registry.test/v2/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://elsewhere.test/token"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	_, err = read(t, d, tag)
	tk.Is(t, err, artifact.ErrUnavailable, "elsewhere.test", "redirect-host")
	tk.Lacks(t, fmt.Sprint(web.Requests()), "elsewhere")
}

func TestAPrivateHostMustBeListed(t *testing.T) {
	web := newInternet(t)
	file := "https://" + web.Address + "/a.yaml"
	web.Put(file, []byte("kind: A"))
	for _, address := range []string{file, web.Push("oci://"+web.Address+"/charts", app).String()} {
		web.Reset()
		_, err := read(t, connect(t, web, &Bounds{}), address)
		tk.Is(t, err, artifact.ErrRefused, "--private-host 127.0.0.1")
		tk.Equal(t, "requests", len(web.Requests()), 0)
		_, err = read(t, connect(t, web, &Bounds{PrivateHosts: []string{web.Address}}), address)
		tk.OK(t, err)
	}
}

func TestTheAddressIsCheckedWhenItIsDialled(t *testing.T) {
	web := newInternet(t)
	_, err := connect(t, web, &Bounds{}).guard.publicOnly.DialContext(t.Context(), "tcp", web.Address)
	tk.Is(t, err, errPrivate)
}

// This only classifies text. Nothing is connected to.
func TestWhichHostsArePrivate(t *testing.T) {
	const private = "localhost a.localhost 127.0.0.1 127.1 0x7f000001 2130706433 0.0.0.0 10.0.0.1 172.16.0.1 " +
		"192.168.0.1 169.254.0.1 100.64.0.1 :: ::1 fe80::1%eth0 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1"
	for host := range strings.FieldsSeq(private) {
		tk.Equal(t, host, isPrivateName(host), true)
	}
	for host := range strings.FieldsSeq("charts.test 1.test notlocalhost 203.0.113.1 2001:db8::1") {
		tk.Equal(t, host, isPrivateName(host), false)
	}
}

func TestARealRegistry(t *testing.T) {
	web := newInternet(t)
	web.RunRegistry(t, "registry.test")
	d := connect(t, web, &Bounds{})
	chart := fakecharts.Chart{Name: "app", Version: "1.0.0+b7"}
	tag := web.HelmPush(t, "oci://registry.test/charts", chart)
	answer, err := d.Open(t.Context(), Question{Address: tag})
	tk.OK(t, err)
	file := string(tk.Must(io.ReadAll(answer.Body)))
	tk.Equal(t, "archive", string(tk.Must(ocichart.Read(strings.NewReader(file))).Archive()), string(chart.Archive()))
	tk.Equal(t, "by its digest", tk.Must(read(t, d, answer.From.String())), file)
	_, err = d.Open(t.Context(), Question{Address: tag, Known: answer.Validators})
	tk.Is(t, err, ErrUnchanged)
	tk.Equal(t, "tags", tk.Must(read(t, d, tag.Tags().String())), `{"name":"charts/app","tags":["1.0.0_b7"]}`)
	_, err = read(t, d, "oci://registry.test/charts/app:2.0.0")
	tk.Is(t, err, artifact.ErrAbsent)
}
