package schema

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
)

const twinAsset = "pulumi-site_linux_amd64.gz"

func derive(asset string, content []byte, kind string) ([]byte, error) {
	input := artifact.Record{Name: tk.Name("acme/site/v1.0.0/" + asset), Content: verify.Bytes(content)}
	return Derive(input, bytes.NewReader(content), kind)
}

func field(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

// rawFile is written without the protobuf library, whose output may change.
func rawFile(path, messages string, imports ...string) string {
	file := field(1, path) + field(2, "acme")
	for _, imported := range imports {
		file += field(3, imported)
	}
	return file + messages + field(12, "proto3")
}

// If this test fails, so does every lock that pins descriptors. Never change what it expects.
func TestTheBytesOfDescriptorsNeverChange(t *testing.T) {
	target := field(1, "target") + "\x18\x01\x20\x01\x28\x0b" + field(6, ".acme.Site")
	input := rawFile("site/input.proto", field(4, field(1, "SiteStackInput")+field(2, target)),
		"site/api.proto", "google/protobuf/any.proto", "buf/validate/validate.proto")
	api := rawFile("site/api.proto", field(4, field(1, "Site")), "google/type/date.proto", "Z.proto")
	date := rawFile("google/type/date.proto", "")
	upper := rawFile("Z.proto", "")
	all := []string{
		input, rawFile("unused.proto", ""), date, api, upper,
		rawFile("google/protobuf/any.proto", "", "unused.proto"), rawFile("buf/validate/validate.proto", ""),
	}
	var binary, set string
	for _, file := range all {
		binary += "code\x00" + file
		set += field(1, file)
	}

	const digest = "b636fee3397523d976fd39b2e5a518bd56c7823220c82b78f78442d3d246e0d0"
	want := field(1, upper) + field(1, date) + field(1, api) + field(1, input)
	for asset, content := range map[string][]byte{
		twinAsset:              []byte(binary),
		contract.CatalogBundle: fakehub.CatalogBundle("v1.0.0", []byte(set)),
	} {
		got := tk.Must(derive(asset, content, "site"))
		tk.Equal(t, "from "+asset, fmt.Sprintf("%q", got), fmt.Sprintf("%q", want))
		tk.Equal(t, "the digest", verify.Bytes(got).Digest.Hex(), digest)
	}
}

func TestDerivedDescriptorsGiveTheSchema(t *testing.T) {
	set := tk.Must(derive(twinAsset, generation.Current.Embed(code), "localsite"))
	s := tk.Must(LoadDerived(tk.WriteFile(t, filepath.Join(t.TempDir(), "set"), set), "LocalSite"))
	tk.Equal(t, "the kind", s.Kind(), "LocalSite")
	tk.Equal(t, "the contract", s.Contract("v0.6.30").Name, contract.Current.Name)

	_, err := LoadDerived(tk.WriteFile(t, filepath.Join(t.TempDir(), "set"), set[:len(set)-1]), "LocalSite")
	tk.Is(t, err, artifact.ErrCorrupt, "not a set of descriptors")
}

func TestADescriptorIsFoundWhereverAWindowEnds(t *testing.T) {
	program := generation.Current.Embed(code)
	want := tk.Must(derive(twinAsset, program, "localsite"))
	end := bytes.Index(program, []byte(pathEnd))
	for _, beforeEdge := range []int{end - 2, end, end + 3, end + len(pathEnd), len(program) - 5} {
		got := tk.Must(derive(twinAsset, slices.Concat(make([]byte, windowStep-beforeEdge), program), "localsite"))
		tk.Equal(t, fmt.Sprint("with ", beforeEdge, " bytes before the edge"), verify.Bytes(got), verify.Bytes(want))
	}
}

func TestWhatGivesNoDescriptors(t *testing.T) {
	_, err := derive(twinAsset, code, "localsite")
	tk.Is(t, err, derivation.ErrNoSchema)
	_, err = derive(twinAsset, generation.Reshaped.Embed(code), "localsite")
	tk.Is(t, err, artifact.ErrRefused, "upgrade planton")
	_, err = derive(twinAsset, generation.Current.Embed(code), "other")
	tk.Is(t, err, artifact.ErrCorrupt, "another kind")

	_, own := generation.Current.Files()
	_, err = derive(contract.CatalogBundle, fakehub.CatalogBundle("v1.0.0", generation.Set(own)), "localsite")
	tk.Is(t, err, artifact.ErrCorrupt, "options.proto", "missing")
	_, err = derive(contract.CatalogBundle, fakehub.CatalogBundle("v1.0.0", generation.Described("")), "other")
	tk.Is(t, err, artifact.ErrAbsent)
}
