package backend

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/runner/bucket"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestStacksAreFoundInEachLayoutAndCompression(t *testing.T) {
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	tk.Must(w.Write([]byte("gzip")))
	tk.OK(t, w.Close())
	from := bucket.Folder(t.TempDir())
	for key, data := range map[string][]byte{
		"stacks/p/a.b.json":       []byte("superseded"),
		"stacks/p/a.b.json.gz":    gzipped.Bytes(),
		"stacks/p/c.json.zst":     tk.Must(zstd.NewWriter(nil)).EncodeAll([]byte("zstd"), nil),
		"stacks/p/c.json.zst.bak": nil,
		"stacks/old.json":         []byte("plain"),
		"locks/old/1.json":        nil,
	} {
		tk.WriteFile(t, from.Path(".pulumi/"+key), data)
	}
	tk.OK(t, os.Chtimes(from.Path(".pulumi/stacks/p/a.b.json"), time.Time{}, time.Unix(1, 0)))
	found := map[string]string{}
	for _, stack := range tk.Must(Stacks(t.Context(), from)) {
		found[stack.Name] = fmt.Sprintf("%s,%t", tk.Must(stack.Checkpoint(t.Context(), from)), stack.Locked)
	}
	const want = "map[old:plain,true organization/p/a.b:gzip,false organization/p/c:zstd,false]"
	tk.Equal(t, "the stacks", fmt.Sprint(found), want)
}

func TestAURLThatPlantonCannotFollowIsLeftToPulumi(t *testing.T) {
	at, _ := s3At("s3://b/top?endpoint=minio:9000&disableSSL=true&s3ForcePathStyle=true&region=r&awssdk=v2")
	want := bucket.S3{Bucket: "b", Prefix: "/top", Region: "r", Endpoint: "http://minio:9000", PathStyle: true}
	tk.Equal(t, "the bucket", at, want)
	for _, url := range []string{"s3://b?role=other", "gs://b", "https://api.pulumi.example"} {
		_, ok := s3At(url)
		tk.Equal(t, "planton reads "+url, ok, false)
	}
}
