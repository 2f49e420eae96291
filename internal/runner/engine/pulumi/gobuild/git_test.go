package gobuild

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

func TestTheProgramIsFoundInEachTree(t *testing.T) {
	current := source.NewSet().Get(contract.CurrentSource)
	for _, folder := range []string{
		"catalog/aws/awsvpc/iac/pulumi", "catalog/_test/awsvpc/iac/pulumi", "catalog/aws/awsvpc/v1alpha1/iac/pulumi",
		"apis/dev/planton/provider/aws/awsvpc/v1/iac/pulumi",
	} {
		folders := "catalog/aws/awsvpc/iac/tf\n" + folder + "\n" + folder + "/module"
		tk.Equal(t, "the folder", tk.Must(findProgram(folders, current, "awsvpc")), folder)
		_, err := findProgram(folders, current, "awsvcp")
		tk.Is(t, err, artifact.ErrAbsent, `did you mean "awsvpc"`)
	}
}

func TestAnOldNameDoesNotBuildTheNewNamesTree(t *testing.T) {
	_, err := findProgram("catalog/aws/awsvpc/iac/pulumi", source.NewSet().Get(contract.FirstSource), "awsvpc")
	tk.Is(t, err, artifact.ErrAbsent)
}
