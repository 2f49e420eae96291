package backend

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// What each type of backend calls the bucket and the key.
var (
	bucketSetting = map[string]string{s3: "bucket", gcs: "bucket", azure: "container_name"}
	keySetting    = map[string]string{s3: "key", gcs: "prefix", azure: "key", local: "path"}
)

// likeS3 turns off what only Amazon's own S3 has, as upstream does.
var likeS3 = []string{
	"use_path_style=true", "skip_credentials_validation=true", "skip_region_validation=true",
	"skip_metadata_api_check=true", "skip_requesting_account_id=true", "skip_s3_checksum=true",
}

// Settings returns the values of tofu's -backend-config, of which later ones win.
// locksS3 says that the CLI can lock state in S3.
func (b Backend) Settings(locksS3 bool) []string {
	var settings []string
	add := func(name, value string) {
		if name != "" && value != "" {
			settings = append(settings, name+"="+value)
		}
	}
	add(bucketSetting[b.Type], b.Bucket)
	add(keySetting[b.Type], b.Key)
	switch b.Type {
	case local:
		add("workspace_dir", b.Key+".d") // or the state of a TF_WORKSPACE would lie in the cache
	case s3:
		settings = append(settings, b.s3Settings(locksS3)...)
	}
	return slices.Concat(settings, b.more, b.given)
}

func (b Backend) s3Settings(locks bool) (settings []string) {
	// The region is fixed here, since tofu's own AWS_REGION becomes that of the resource.
	region := cmp.Or(b.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if b.Endpoint != "" {
		region = cmp.Or(region, "us-east-1")
		quoted := hclwrite.TokensForValue(cty.StringVal(b.Endpoint)).Bytes()
		settings = append(slices.Clone(likeS3), "endpoints={s3="+string(quoted)+"}")
	}
	if region != "" {
		settings = append(settings, "region="+region)
	}
	if locks {
		settings = append(settings, "use_lockfile=true")
	}
	return settings
}

// IsS3 reports whether the state is in S3, or in a store like it.
func (b Backend) IsS3() bool { return b.Type == s3 }

// File returns the path of a local state.
func (b Backend) File() (string, bool) { return b.Key, b.Type == local }

// HasGiven reports whether the user gave settings of their own, which may hold credentials.
func (b Backend) HasGiven() bool { return len(b.given) > 0 }

// ID tells one state from another.
func (b Backend) ID() string {
	return strings.Join(slices.Concat([]string{b.Type, b.Bucket, b.Key, b.Endpoint}, b.more, b.placing()), "\n")
}

// placing returns those of the user's settings that may say which state is meant.
func (b Backend) placing() []string {
	return slices.DeleteFunc(slices.Clone(b.given), func(setting string) bool {
		name, _, isPair := strings.Cut(setting, "=")
		return isPair && b.Type != "" && name != bucketSetting[b.Type] && name != keySetting[b.Type]
	})
}

// String names the state, with nothing secret.
func (b Backend) String() string {
	switch b.Type {
	case "":
		return "the module's own backend"
	case local:
		return b.Key
	}
	bucket, _ := b.givenValue(bucketSetting[b.Type])
	key, _ := b.givenValue(keySetting[b.Type])
	return b.Type + "://" + cmp.Or(bucket, b.Bucket) + "/" + cmp.Or(key, b.Key)
}

func isSetting(name string) func(string) bool {
	return func(setting string) bool { return strings.HasPrefix(setting, name+"=") }
}
