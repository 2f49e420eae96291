package variables_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

const needsToken = takingAny + "variable \"token\" {}\nvariable \"zone\" { default = null }\n"

var onlySpec = variables.Variables{JSON: []byte(`{"spec": {}}`)}

func TestEachMissingVariableIsNamed(t *testing.T) {
	module := moduleOf(t, needsToken+`variable "key" {}`)
	err := onlySpec.CheckRequired(module, []string{"-var", "tokens=token=", "-var"}, []string{"TF_VAR_TOKEN=a"})
	tk.Is(t, err, fault.ErrInvalid, "variables key, token,", "TF_VAR_key, TF_VAR_token")
	tk.Lacks(t, err.Error(), "spec", "zone")
}

func TestEachWayToGiveAVariable(t *testing.T) {
	module := moduleOf(t, needsToken)
	inHCL := tk.WriteFile(t, filepath.Join(t.TempDir(), "my values.tfvars"), `token = "a"`)
	inJSON := tk.WriteFile(t, filepath.Join(t.TempDir(), "a.tfvars.json"), `{"token": "a"}`)
	for _, args := range [][]string{
		{"-var", "token=a=b"}, {"--var=token="}, {"-var-file", inHCL}, {"-var-file=" + inJSON},
	} {
		tk.OK(t, onlySpec.CheckRequired(module, args, nil))
	}
	for _, pair := range []string{
		"TF_VAR_token=", `TF_CLI_ARGS=-no-color  -var "token=a b"`, "TF_CLI_ARGS_plan=-var-file='" + inHCL + "'",
	} {
		tk.OK(t, onlySpec.CheckRequired(module, nil, []string{pair}))
	}
	err := onlySpec.CheckRequired(module, nil, []string{`TF_CLI_ARGS=-var zone=a\ -var\ token=b`})
	tk.Is(t, err, fault.ErrInvalid, "TF_VAR_token")
}

func TestTheModulesOwnValuesCount(t *testing.T) {
	dir := t.TempDir()
	tk.WriteFile(t, filepath.Join(dir, "main.tf"), needsToken)
	tk.WriteFile(t, filepath.Join(dir, "terraform.tfvars"), `token = "a"`)
	tk.OK(t, onlySpec.CheckRequired(tk.Must(tfmodule.Read(os.DirFS(dir), ".", tofudist.TofuRegistry)), nil, nil))
}

func TestAFileOfValuesThatDoesNotHelp(t *testing.T) {
	module, dir := moduleOf(t, needsToken), t.TempDir()
	check := func(file string) error { return onlySpec.CheckRequired(module, []string{"-var-file=" + file}, nil) }
	tk.Is(t, check(tk.WriteFile(t, filepath.Join(dir, "a"), "zone = 1")), fault.ErrInvalid, "TF_VAR_token")
	tk.Is(t, check(tk.WriteFile(t, filepath.Join(dir, "b"), "\ntoken =")), fault.ErrInvalid, "b:2: ")
	tk.Is(t, check(filepath.Join(dir, "gone")), fault.ErrInvalid, "gone", "cannot be read")
	// Only tofu can look into these.
	tk.OK(t, check("relative.tfvars"))
	tk.OK(t, check(dir))
}
