package pulumidist

import (
	"fmt"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAPluginThatIsNamedInPart(t *testing.T) {
	for plugin, want := range map[Plugin]bool{
		{}:                                  true,
		{Kind: "resource"}:                  true,
		{Kind: "resource", Name: "aws-iam"}: true,
		{Kind: "resource", Name: "a", Version: "1.0.0-rc.1"}: true,
		{Kind: "provider"}:                                     false,
		{Kind: "resource", Name: "../a"}:                       false,
		{Kind: "resource", Name: "a", Version: "1.0"}:          false,
		{Kind: "resource", Name: "a-v1.0.0", Version: "2.0.0"}: false,
	} {
		tk.Equal(t, fmt.Sprintf("%#v is valid", plugin), plugin.HasValidParts(), want)
	}
}

func TestFits(t *testing.T) {
	aws := Plugin{Kind: "resource", Name: "aws", Version: "7.0.0"}
	for partial, want := range map[Plugin]bool{
		{}:                              true,
		{Kind: "resource", Name: "aws"}: true,
		{Kind: "tool"}:                  false,
		{Name: "gcp"}:                   false,
		{Version: "7.0.1"}:              false,
	} {
		tk.Equal(t, fmt.Sprintf("fits %#v", partial), aws.Fits(partial), want)
	}
}
