package derivation_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	first   = "plantonhq/project-planton/"
	current = "plantonhq/planton/"

	catalog = "/content~catalog-bundle.zip"
	twin    = "/pulumi-site_linux_amd64.gz"
	early   = "/pulumi-site.gz"
)

// search returns the tags and assets that were tried. answer is given each, as TAG/ASSET.
func search(release string, answer func(string) error) (string, error) {
	name := tk.Name(release + "/descriptors-site.binpb")
	var tried []string
	err := derivation.Search(source.NewSet().Get(name.Source()), name, func(input artifact.Name) error {
		tried = append(tried, input.Tag()+"/"+input.Asset())
		return answer(input.Tag() + "/" + input.Asset())
	})
	return strings.Join(tried, " "), err
}

func TestTheOrderOfInputs(t *testing.T) {
	const one = "v0.3.26-terraform.site.20260117.0"
	for release, want := range map[string][]string{
		current + "v0.6.30":      {"v0.6.30" + catalog, "v0.6.30" + twin},
		current + "v0.6.30-rc.1": {"v0.6.30-rc.1" + catalog, "v0.6.30-rc.1" + twin},
		current + "v0.3.2":       {"v0.3.2" + twin},
		first + "v0.3.26":        {"v0.3.26" + twin, "v0.3.26" + early},
		first + one:              {one + twin, one + early, "v0.3.26" + twin, "v0.3.26" + early},
	} {
		tried, err := search(release, func(string) error { return artifact.ErrAbsent })
		tk.Is(t, err, artifact.ErrAbsent, "no schema for site", "linux/amd64")
		tk.Equal(t, release, tried, strings.Join(want, " "))
	}
}

func TestOnlyAnAbsenceLeadsToTheNextInput(t *testing.T) {
	for _, failure := range []error{
		fault.ErrOrigin, fault.ErrOffline, fault.ErrBlocked, fault.ErrDenied, artifact.ErrCorrupt,
		derivation.ErrNoSchema,
	} {
		tried, err := search(current+"v0.6.30", func(string) error { return failure })
		tk.Is(t, err, failure)
		tk.Equal(t, "tried after "+failure.Error(), tried, "v0.6.30"+catalog)
	}
}

func TestOfflineWhatIsHeldServesIfNothingElseCouldCount(t *testing.T) {
	for _, c := range []struct {
		release, held string
		want          error
	}{
		{first + "v0.3.2", "v0.3.2" + early, nil},
		{first + "v0.3.2-terraform.site.1.0", "v0.3.2" + twin, nil},
		{first + "v0.3.2-pulumi.site.1.0", "v0.3.2" + twin, fault.ErrOffline},
		{current + "v0.6.30", "v0.6.30" + twin, fault.ErrOffline},
	} {
		_, err := search(c.release, func(input string) error {
			if input == c.held {
				return nil
			}
			return fault.ErrOffline
		})
		tk.Is(t, cmp.Or(err, errNone), cmp.Or(c.want, errNone))
	}
}

var errNone = fault.Invalid("no error")

func TestARecordNamesItsInput(t *testing.T) {
	input := artifact.Record{
		Name:     tk.Name(first + "v1.0.0" + twin),
		Content:  artifact.Blob{Digest: verify.Bytes([]byte("a")).Digest},
		Original: artifact.Blob{Digest: verify.Bytes([]byte("b")).Digest},
	}
	got, _ := derivation.InputOf(artifact.Record{From: derivation.From(input)})
	tk.Equal(t, "the input", got, input)

	for _, from := range []string{"", "import", "derived from", "derived from a b c"} {
		_, ok := derivation.InputOf(artifact.Record{From: from})
		tk.Equal(t, from, ok, false)
	}
}
