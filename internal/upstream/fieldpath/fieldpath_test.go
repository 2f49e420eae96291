package fieldpath

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestEverySpellingOfAPath(t *testing.T) {
	for _, text := range []string{"a.b[0].c", "a.b.[0].c", "a.b.0.c", `a["b"][0].c`} {
		tk.Equal(t, text, Split(text).String(), "a.b.0.c")
	}
	tk.Equal(t, "below outputs", tk.Must(Parse("Status.Outputs.vpcId")).InOutputs().String(), "vpcId")
	tk.Equal(t, "below outputs", len(tk.Must(Parse("spec.name")).InOutputs()), 0)
	for _, text := range []string{"", "vpc_id", "spec", "status.outputs", "status.phase", "outputs.id"} {
		_, err := Parse(text)
		tk.Is(t, err, fault.ErrInvalid, "status.outputs.NAME")
	}
}

const state = `{
	"vpc_id": "vpc-1", "port": 8080.0, "big": 1e+06, "account": 123456789012345678901, "off": false, "half": 0.5,
	"blank": "", "nothing": null, "none": [], "dns-name": "a.example",
	"secret.name": "exported with a dot", "owner": {"value": "me"},
	"tags": {"Name": "upper", "name": "lower", "app": "short", "app.kubernetes.io/name": "web"},
	"subnets": [{"id": "a"}, {"id": "b"}], "holes": [{"id": "a"}, {}],
	"zones.2": "c", "zones.10": "k", "zones[0]": "a",
	"a_b": "one", "a-b": "other"
}`

func find(path string) (string, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(state), &members); err != nil {
		return "", err
	}
	texts, err := OfObject(members).Find(Split(path))
	return strings.Join(texts, ","), err
}

func TestWhatAPathFinds(t *testing.T) {
	for path, want := range map[string]string{
		"vpc_id": "vpc-1", "vpcId": "vpc-1", "dns_name": "a.example", "a_b": "one",
		"port": "8080", "big": "1000000", "account": "123456789012345678901", "off": "false", "half": "0.5",
		"secret.name": "exported with a dot", "owner": "me", "owner.value": "me",
		"tags.app": "short", "tags.Name": "upper", "tags.name": "lower", `tags["app.kubernetes.io/name"]`: "web",
		"subnets[1].id": "b", "subnets.[*].id": "a,b", "zones[*]": "a,c,k",
	} {
		got, err := find(path)
		tk.OK(t, err)
		tk.Equal(t, path, got, want)
	}
}

func TestNoValueIsEverEmpty(t *testing.T) {
	for _, path := range []string{"blank", "nothing", "none", "none[*]", "missing", "subnets[2].id", "holes[*].id",
		"port.x"} {
		_, err := find(path)
		tk.Is(t, err, ErrEmpty)
	}
}

func TestNoValueIsGuessed(t *testing.T) {
	for path, want := range map[string]string{"subnets": "such as 0.id", "tags": "a mapping", "aB": "several values"} {
		_, err := find(path)
		tk.Contains(t, fmt.Sprint(err), want)
	}
}

func TestWhichFieldAPathNames(t *testing.T) {
	const field = `spec.envVars["DB.host"].source`
	for path, want := range map[string]bool{
		"spec.env_vars.DB.host.Source": true, "spec.envVars.DB.host.source.value": true,
		"spec.envVars.db.host.source": false, "spec.envVars.DB.host": false, "spec.envVars.DB.host.source.port": false,
	} {
		tk.Equal(t, path, Split(path).Names(field), want)
	}
}
