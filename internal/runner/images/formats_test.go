package images_test

import (
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/images"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestWrite(t *testing.T) {
	given := []string{"host:5000/a/b:1@" + digest, "nginx:1.10", "nginx", "docker.io/library/nginx:latest"}
	for name, want := range map[string]string{
		"list": `docker.io/library/nginx:1.10
docker.io/library/nginx:latest
host:5000/a/b@DIGEST
`,
		"skopeo": `docker.io:
  images:
    library/nginx:
      - "1.10"
      - latest
host:5000:
  images:
    a/b:
      - DIGEST
`,
		"hauler": `apiVersion: content.hauler.cattle.io/v1
kind: Images
metadata:
  name: planton-images
spec:
  images:
    - name: docker.io/library/nginx:1.10
    - name: docker.io/library/nginx:latest
    - name: host:5000/a/b@DIGEST
`,
		"zarf": `kind: ZarfPackageConfig
metadata:
  name: planton-images
components:
  - name: images
    required: true
    images:
      - docker.io/library/nginx:1.10
      - docker.io/library/nginx:latest
      - host:5000/a/b@DIGEST
`,
	} {
		format, err := images.ParseFormat(name)
		tk.OK(t, err)
		var got strings.Builder
		tk.OK(t, images.Write(&got, format, given))
		tk.Equal(t, name, got.String(), strings.ReplaceAll(want, "DIGEST", digest))
		tk.Contains(t, images.Formats, name)
	}
}

func TestAnEmptyListHasNoLine(t *testing.T) {
	var got strings.Builder
	tk.OK(t, images.Write(&got, images.List, nil))
	tk.Equal(t, "the list", got.String(), "")
}

func TestWriteWritesNoPart(t *testing.T) {
	var got strings.Builder
	tk.Is(t, images.Write(&got, images.List, []string{"a", "b\nc"}), fault.ErrInvalid, "image 2 of 2")
	tk.Is(t, images.Write(&got, "csv", []string{"a"}), fault.ErrInvalid, images.Formats)
	tk.Equal(t, "what was written", got.String(), "")
}

func TestParseFormatNamesTheChoices(t *testing.T) {
	_, err := images.ParseFormat("csv")
	tk.Is(t, err, fault.ErrInvalid, `"csv"`, images.Formats)
}
