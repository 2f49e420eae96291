package images_test

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/images"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var digest = "sha256:" + strings.Repeat("0a", 32)

func TestNormalise(t *testing.T) {
	for image, want := range map[string]string{
		"nginx":                      "docker.io/library/nginx:latest",
		"nginx:1.27":                 "docker.io/library/nginx:1.27",
		"docker.io/nginx":            "docker.io/library/nginx:latest",
		"index.docker.io/team/app:V": "docker.io/team/app:V",
		"team/my__app--x":            "docker.io/team/my__app--x:latest",
		"localhost/app":              "localhost/app:latest",
		"localhost:5000":             "docker.io/library/localhost:5000",
		"host:5000/a/b/c":            "host:5000/a/b/c:latest",
		"[::1]:5000/app:1":           "[::1]:5000/app:1",
		"example.com/app@" + digest:  "example.com/app@" + digest,
		"nginx:1.27@" + digest:       "docker.io/library/nginx@" + digest,
	} {
		got, err := images.Normalise(image)
		tk.OK(t, err)
		tk.Equal(t, image, got, want)
		tk.Equal(t, image+" twice", tk.Must(images.Normalise(got)), want)
	}
}

func TestNormaliseRefusesWhatIsNoImage(t *testing.T) {
	for image, words := range map[string]string{
		"":                        "its name",
		"Hunter2":                 "its name",
		"two words":               "its name",
		"nginx\n":                 "its name",
		"/nginx":                  "its name",
		"example.com/":            "its name",
		":1.0":                    "its name",
		"$(IMAGE)":                "its name",
		strings.Repeat("a", 250):  "too long",
		"nginx:":                  "its tag",
		"nginx:1+2":               "its tag",
		"nginx:-1@" + digest:      "its tag",
		"nginx@":                  "its digest",
		"nginx@sha256:0a":         "its digest",
		"https://example.com/app": "its registry",
		"-example.com/app":        "its registry",
	} {
		t.Run(image, func(t *testing.T) {
			_, err := images.Normalise(image)
			tk.Is(t, err, fault.ErrInvalid, words)
			tk.Lacks(t, err.Error(), "Hunter2")
		})
	}
}
