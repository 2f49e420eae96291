// Package survey is what a program is found to download and to run, by a look that reaches no cluster and no state.
package survey

import (
	"context"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Unknown stands in for a string that is known only at deploy time, such as another resource's output.
// Whatever is made of it still holds it, and so is recognised.
const Unknown = "planton-not-known-yet"

// Getter gives a program a file that it downloads by itself while it is looked at.
type Getter func(context.Context, download.Address) (cache.File, error)

// Findings are those of one manifest.
type Findings struct {
	Charts []Chart
	// Files are the URLs of plain downloads, which are mostly YAML for the cluster.
	Files []string
	// Images are those of the workloads that the program itself declares.
	Images []string
	// Gaps say, each in a sentence, why there may be more downloads. ImageGaps do so for images alone.
	Gaps, ImageGaps []string
	// IsCutShort says that the program was not seen to its end, so that what is missing may still be needed.
	IsCutShort bool
}

// Chart is a Helm chart as a program asks for it.
type Chart struct {
	// Repository is the URL of a chart repository, or oci://HOST/PATH. It is empty if Name is a whole URL.
	Repository, Name string
	// Version may be a range. Empty means the newest.
	Version string
	// Devel lets an empty version mean a pre-release.
	Devel bool
	// Release and Namespace are what it is installed as, if that is known.
	Release, Namespace string
	// Values are YAML documents, of which the later win. They lack what is not known yet, and may hold secrets.
	Values [][]byte
}

// AddGap notes why there may be more downloads, once.
func (f *Findings) AddGap(format string, args ...any) {
	f.Gaps = appendNew(f.Gaps, fmt.Sprintf(format, args...))
}

// AddImageGap notes why there may be more images, once.
func (f *Findings) AddImageGap(format string, args ...any) {
	f.ImageGaps = appendNew(f.ImageGaps, fmt.Sprintf(format, args...))
}

// AddFile notes a URL, once.
func (f *Findings) AddFile(url string) { f.Files = appendNew(f.Files, url) }

// AddImage notes an image, once.
func (f *Findings) AddImage(image string) { f.Images = appendNew(f.Images, image) }

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
