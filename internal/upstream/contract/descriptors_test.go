package contract

import (
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestTheNameOfAKindsDescriptors(t *testing.T) {
	tk.Equal(t, "asset", DescriptorsAsset("AwsS3Bucket"), "descriptors-awss3bucket.binpb")
	for asset, want := range map[string]string{
		"descriptors-awss3bucket.binpb": "awss3bucket",
		"descriptors-AwsVpc.binpb":      "",
		"descriptors-.binpb":            "",
		"descriptors-a.b.binpb":         "",
		"descriptors-awsvpc":            "",
		"awsvpc.binpb":                  "",
	} {
		kind, ok := ParseDescriptorsAsset(asset)
		tk.Equal(t, "kind of "+asset, kind, want)
		tk.Equal(t, asset+" is one", ok, want != "")
	}
}
