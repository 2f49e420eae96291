package manifest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

const (
	prodStack   = "pulumi.planton.dev/stack.fqdn: o/p/prod"
	devStack    = "pulumi.planton.dev/stack.fqdn: o/p/dev"
	prodContext = "kubernetes.planton.dev/context: prod"
	prodBackend = "pulumi.planton.dev/backend.url: 's3://prod'"
)

type steered struct {
	place               contract.Place
	labels, annotations string
	flags               Flags
}

func (c steered) steer(t *testing.T) (Course, error) {
	text := fmt.Sprintf("kind: K\nmetadata:\n  labels: {%s}\n  annotations: {%s}\n", c.labels, c.annotations)
	m := tk.Must(Read(t.Context(), Input{Manifest: tk.WriteFile(t, filepath.Join(t.TempDir(), "m.yaml"), text)}, nil))
	return m.Steering(source.NewSet().Get(contract.CurrentSource), c.place).Steer(c.flags)
}

func TestWhereADeployGoes(t *testing.T) {
	const all = prodStack + "," + prodContext + "," + prodBackend
	const parts = "pulumi.planton.dev/organization: o, pulumi.planton.dev/project: p, pulumi.planton.dev/stack.name: s"
	const old, current, july = contract.Labels, contract.Annotations, contract.Either
	for name, c := range map[string]struct {
		steered
		want, notice string
	}{
		"annotations": {steered{current, "owner: me", all, Flags{AmbientBackend: "s3://env"}},
			"o/p/prod prod s3://prod", ""},
		"a stack in parts":    {steered{current, "", parts, Flags{}}, "o/p/s", ""},
		"the whole name wins": {steered{current, "", parts + "," + prodStack, Flags{}}, "o/p/prod", ""},
		"flags come first": {steered{current, "", all,
			Flags{Stack: "a/b/c", KubeContext: "k", BackendURL: "s3://b"}}, "a/b/c k s3://b", "in place of"},
		"a stack's own name": {steered{current, "", prodStack, Flags{Stack: "test"}}, "o/p/test", "in place of"},
		"labels": {steered{old, prodStack + "," + prodContext, "", Flags{Stack: "prod"}}, "o/p/prod prod",
			""},
		"an older domain": {steered{old, "pulumi.openmcf.org/stack.fqdn: o/p/s", "", Flags{}}, "o/p/s", ""},
		"a part and a flag": {steered{old, "pulumi.planton.dev/project: p", "", Flags{Stack: "s"}}, "s",
			"Using --stack"},
		"July, by label":      {steered{july, prodStack, "", Flags{}}, "o/p/prod", ""},
		"July, by annotation": {steered{july, "", prodStack, Flags{}}, "o/p/prod", "Obeying the annotation"},

		"a misspelt label": {steered{old, "kubernetes.planton.dev/contxt: k", "", Flags{}}, "",
			`did you mean "context"`},
		"other keys of upstream's": {steered{current, "planton.dev/env: a", "planton.dev/connection: a", Flags{}},
			"", ""},
		"a stray key that agrees": {steered{current, prodStack, prodStack, Flags{}}, "o/p/prod",
			"ignores the label"},
		"a stray key under a flag": {steered{old, "", prodContext, Flags{KubeContext: "k"}}, "k",
			"ignores the annotation"},
		"a stray key and the setting": {steered{old, "", prodBackend, Flags{AmbientBackend: "s3://prod"}}, "",
			"ignores the annotation"},
		"a stray key for Pulumi": {steered{current, "planton.dev/provisioner: Pulumi", "", Flags{}}, "",
			"ignores the label"},
	} {
		t.Run(name, func(t *testing.T) {
			course, err := c.steer(t)
			tk.OK(t, err)
			tk.Equal(t, "the course", strings.TrimSpace(course.Stack+" "+course.KubeContext+" "+course.BackendURL),
				c.want)
			tk.Equal(t, "there is a notice", len(course.Notices) > 0, c.notice != "")
			tk.Contains(t, strings.Join(course.Notices, "\n"), c.notice)
		})
	}
}

func TestADoubtfulCourseIsAnError(t *testing.T) {
	const old, current, july = contract.Labels, contract.Annotations, contract.Either
	for _, c := range []struct {
		steered
		word string
	}{
		{steered{current, prodStack, "", Flags{}},
			"m.yaml:3: this release ignores the label pulumi.planton.dev/stack.fqdn"},
		{steered{current, prodStack, devStack, Flags{}}, "move it to metadata.annotations"},
		{steered{current, "pulumi.planton.dev/project: p", devStack, Flags{}}, "pulumi.planton.dev/project"},
		{steered{current, prodContext, devStack, Flags{}}, "kubernetes.planton.dev/context"},
		{steered{current, prodBackend, devStack, Flags{AmbientBackend: "s3://dev"}}, "backend.url"},
		{steered{current, "planton.dev/provisioner: tofu", "", Flags{}}, "ignores the label planton.dev/provisioner"},
		{steered{old, devStack, prodContext, Flags{}}, "move it to metadata.labels"},
		{steered{old, devStack, prodBackend, Flags{}}, "pass --backend-url"},
		{steered{old, prodBackend, "", Flags{}}, "pass --backend-url"},
		{steered{old, prodStack, "", Flags{Stack: "dev"}}, "drop the flag"},
		{steered{current, "", "pulumi.planton.dev/backend-url: x", Flags{}},
			`steers nothing; did you mean "backend.url"`},
		{steered{july, prodStack, devStack, Flags{}}, "disagree"},
		{steered{current, "", "pulumi.planton.dev/stack.fqdn: p/s", Flags{}}, "do not name ORG/PROJECT/STACK"},
		{steered{current, "", "planton.dev/provisioner: pulumni", Flags{}}, "not pulumi, tofu or terraform"},
	} {
		_, err := c.steer(t)
		tk.Is(t, err, fault.ErrInvalid, c.word)
	}
	_, err := steered{current, "", "planton.dev/provisioner: Tofu", Flags{}}.steer(t)
	tk.Is(t, err, artifact.ErrRefused, "use 'planton tofu'")
}
