package dryrun

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func object(t *testing.T, text string) *structpb.Struct {
	marks := strings.NewReplacer("UNKNOWN", unknownValue, "SIGNATURE", signatureKey, "SECRET", secretSignature)
	var parsed structpb.Struct
	tk.OK(t, parsed.UnmarshalJSON([]byte(marks.Replace(text))))
	return &parsed
}

// declare returns what is found of one resource.
func declare(t *testing.T, token, inputs string) survey.Findings {
	seen := &record{}
	seen.resource("kubernetes:"+token, "app", plainFields(object(t, inputs)))
	return tk.Must(seen.findings(nil))
}

func TestAReleaseIsFoundWithItsValues(t *testing.T) {
	found := declare(t, "helm.sh/v3:Release", `{"chart": "web", "version": {"SIGNATURE": "SECRET", "value": "1.0.0"},
		"repositoryOpts": {"repo": "https://h.test"}, "values": {"host": "UNKNOWN"},
		"valueYamlFiles": [{"SIGNATURE": "asset", "text": "a: b"}]}`)
	chart := found.Charts[0]
	tk.Equal(t, "the chart", fmt.Sprintln(chart.Repository, chart.Name, chart.Version, chart.Release),
		"https://h.test web 1.0.0 app\n")
	tk.Equal(t, "the file of values", string(chart.Values[0]), "a: b")
	tk.Contains(t, string(chart.Values[1]), survey.Unknown)
	tk.Equal(t, "gaps", len(found.Gaps)+len(found.ImageGaps), 0)
}

func TestWhatIsNotKnownIsAGapAndNeverAGuess(t *testing.T) {
	for _, c := range [][3]string{
		{"helm.sh/v3:Release", `{"chart": "web", "version": "UNKNOWN"}`, "the version of the chart for app"},
		{"helm.sh/v4:Chart", `{"chart": "web", "repositoryOpts": "UNKNOWN"}`, "the repository of"},
		{"helm.sh/v3:Release", `{"chart": "web", "repositoryOpts": {"username": "u"}}`, "takes a password"},
		{"helm.sh/v3:Chart", `{}`, "the chart app depends on an output"},
		{"yaml/v2:ConfigFile", `{"file": "https://h.test/` + survey.Unknown + `.yaml"}`, "the file of app"},
		{"yaml/v2:ConfigGroup", `{"files": "UNKNOWN"}`, "the file of app"},
		{"kustomize/v2:Directory", `{}`, "kustomization"},
	} {
		found := declare(t, c[0], c[1])
		tk.Contains(t, strings.Join(found.Gaps, "\n"), c[2])
		tk.Equal(t, "downloads", len(found.Charts)+len(found.Files), 0)
	}
}

func TestARenderedChartLeavesNoGap(t *testing.T) {
	seen := &record{}
	seen.resource("kubernetes:helm.sh/v3:Chart", "prefix-app", nil)
	seen.template(`{"release_name": "app", "chart": "web", "fetch_opts": {"repo": "https://h.test", "version": "2"}}`)
	found := tk.Must(seen.findings(nil))
	tk.Equal(t, "the version", found.Charts[0].Version, "2")
	tk.Equal(t, "gaps", len(found.Gaps), 0)
}

func TestFilesAndImagesAreFound(t *testing.T) {
	found := declare(t, "yaml/v2:ConfigGroup", `{"files": ["https://h.test/a.yaml", "local.yaml"], "objs": [
		{"kind": "Pod", "spec": {"containers": [
			{"name": "a", "image": "nginx"}, {"name": "b", "image": "UNKNOWN"}]}}]}`)
	tk.Equal(t, "found", fmt.Sprint(found.Files, found.Images), "[https://h.test/a.yaml] [nginx]")
	tk.Contains(t, strings.Join(found.ImageGaps, "\n"), "reads a local file", "an image of app")
}

func TestAProgramThatStopsSaysWhyWithoutItsSecrets(t *testing.T) {
	seen := &record{}
	seen.noteLogged("no account\nfor correct-horse")
	seen.noteStopped("exit status 32")
	found := tk.Must(seen.findings(mask.New([]string{"correct-horse"})))
	tk.Contains(t, found.Gaps[0], "stopped before its end: no account for ")
	tk.Lacks(t, found.Gaps[0], "correct-horse")
	tk.Equal(t, "is cut short", found.IsCutShort, true)
}

func TestWhatAProviderWouldMakeUpIsMarked(t *testing.T) {
	password := outputsOf("random:index/randomPassword:RandomPassword", object(t, `{"length": 8}`))
	tk.Equal(t, "a password", fields(password.Fields).text("result"), survey.Unknown)
	named := outputsOf("kubernetes:core/v1:Namespace", object(t, `{"metadata": {"labels": {}}}`))
	tk.Equal(t, "a name", fields(named.Fields).object("metadata", "name").text("name"), survey.Unknown)
}

func TestAVersionThatAFunctionMayGiveIsDoubted(t *testing.T) {
	seen := &record{}
	seen.invoke("aws:ssm:getParameter", nil)
	seen.template(`{"release_name": "app", "chart": "web"}`)
	tk.Contains(t, strings.Join(tk.Must(seen.findings(nil)).Gaps, "\n"), "may take one from aws:ssm:getParameter")
}
