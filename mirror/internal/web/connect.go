package web

import (
	"context"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofurc"
)

// connect is the settings for each kind of client.
type connect struct{ Planton, Pulumi, Tofu, Curl string }

// Connect renders how to use the mirror.
func (s *Site) Connect(_ context.Context, v Visit) ([]byte, error) {
	pulumi, err := shellenv.Format("sh", pulumidist.MirrorEnv(v.Base, ""))
	if err != nil {
		return nil, err
	}
	tofu, err := tofurc.NewMirror(v.Base, "")
	if err != nil {
		return nil, err
	}
	example := contract.Module{Engine: contract.Pulumi, Kind: "kubernetesnamespace", OS: "linux", Arch: "amd64"}
	link := v.Base + contract.ReleasePath + contract.ExampleTag + "/" + contract.Layouts[0].Path(example)
	return render(s, v, "connect", "Connect", connect{
		Planton: "export PLANTON_MIRROR=" + shellenv.Quote(v.Base) + "\nplanton doctor\nplanton explain AwsS3Bucket",
		Pulumi:  strings.TrimSpace(pulumi),
		Tofu:    strings.TrimSpace(tofu.Text()),
		Curl:    "curl -fLO " + shellenv.Quote(link),
	})
}
