package deltabase_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/deltabase"
)

const (
	job     = "/pulumi-job_linux_amd64.gz"
	sibling = "/pulumi-secret_linux_amd64.gz"
)

// rank returns the bases for a name, one a line.
func rank(name string, held ...string) string {
	var records []artifact.Record
	for _, name := range held {
		records = append(records, artifact.Record{Name: tk.Name(name)})
	}
	var names []string
	for _, r := range deltabase.Rank(tk.Name(name), 0, records) {
		names = append(names, r.Name.String())
	}
	return strings.Join(names, "\n")
}

func TestWhichOfTwoIsTheBetterBase(t *testing.T) {
	for why, pair := range map[string][2]string{
		"the same asset":           {"acme/x/v1" + job, "acme/x/v10" + sibling},
		"the nearer earlier":       {"acme/x/v9" + job, "acme/x/v8" + job},
		"an earlier":               {"acme/x/v1" + job, "acme/x/v11" + job},
		"the nearer later":         {"acme/x/v11" + job, "acme/x/v12" + job},
		"its own source":           {"acme/x/v1" + job, "other/x/v9" + job},
		"a sibling in its release": {"acme/x/v10" + sibling, "acme/x/v9" + sibling},
	} {
		better, worse := pair[0], pair[1]
		tk.Equal(t, why, rank("acme/x/v10"+job, worse, better), better+"\n"+worse)
	}
}

func TestWhatIsNoBase(t *testing.T) {
	tk.Equal(t, "another platform", rank("acme/x/v2"+job, "acme/x/v1/pulumi-job_darwin_arm64.gz"), "")
	tk.Equal(t, "another file", rank("acme/x/v2"+job, "acme/x/v1/notes.gz"), "")
	tk.Equal(t, "for a plain file", rank("acme/x/v2/notes.txt", "acme/x/v1/notes.txt"), "")
}

func TestASiblingOfSimilarSizeComesFirst(t *testing.T) {
	small := artifact.Record{Name: tk.Name("acme/x/v1/pulumi-a_linux_amd64.gz"), Content: artifact.Blob{Size: 10}}
	large := artifact.Record{Name: tk.Name("acme/x/v1/pulumi-b_linux_amd64.gz"), Content: artifact.Blob{Size: 110}}
	ranked := deltabase.Rank(tk.Name("acme/x/v1"+job), 100, []artifact.Record{small, large})
	tk.Equal(t, "the first", ranked[0].Name, large.Name)
}

func TestVersionsLeaveHalfOfThePlacesToSiblings(t *testing.T) {
	var held []string
	for i := range 2 * deltabase.Max {
		held = append(held, fmt.Sprint("acme/x/v", i, job), fmt.Sprint("acme/x/v", i, sibling))
	}
	ranked := rank("acme/x/v99"+job, held...)
	tk.Equal(t, "versions", strings.Count(ranked, job), deltabase.Max/2)
	tk.Equal(t, "siblings", strings.Count(ranked, sibling), deltabase.Max/2)
}
