package schema

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

var code = []byte("other data")

// scan returns nothing of a binary that is refused.
func scan(binary []byte) extract {
	e, _ := scanAll(bytes.NewReader(binary), int64(len(binary)), "the binary")
	return e
}

func TestTheSchemaOfEachGenerationIsFound(t *testing.T) {
	for g, want := range map[generation.Generation]contract.Contract{
		generation.Earliest: contract.Labelled, generation.ProjectPlanton: contract.Labelled,
		generation.OpenMCF:      contract.Labelled,
		generation.ProviderTree: contract.Labelled, generation.CatalogTree: contract.Catalog,
		generation.Current: contract.Current, generation.Renamed: contract.Current,
	} {
		s, err := scan(g.Embed(code)).link("local-site")
		tk.OK(t, err)
		tk.Equal(t, "the input", string(s.Input.FullName()), g.Package+".LocalSite"+g.Suffix)
		tk.Equal(t, "the contract of "+g.Package, s.Contract("v0.3.2").Name, want.Name)
		tk.Equal(t, "the variable", tk.Must(s.InputVariable()), g.Variable)
	}
}

func TestPlantonsDescriptorsAreNeverPassedOver(t *testing.T) {
	elsewhere := generation.Reshaped
	elsewhere.Package = "ai.later.localsite.v1"
	_, own := generation.Current.Files()
	uncuttable := bytes.TrimSuffix(tk.Must(proto.Marshal(own)), []byte("\x62\x06proto3"))
	for name, binary := range map[string][]byte{
		"another shape":                 generation.Reshaped.Embed(code),
		"another shape and package":     elsewhere.Embed(code),
		"a descriptor with no end":      uncuttable,
		"no descriptor, but upstream's": []byte("path\tgithub.com/plantonhq/planton/catalog/aws/awsvpc/iac/pulumi\n"),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := scan(binary).link("localsite")
			tk.Is(t, err, artifact.ErrRefused, "defaults cannot be applied", "upgrade planton")
		})
	}
	_, err := scan(tk.Must(proto.Marshal(own))).link("localsite")
	tk.Is(t, err, artifact.ErrCorrupt, "options.proto")
}

func TestAProgramOfAnotherKindOrOfNone(t *testing.T) {
	_, err := scan(generation.Current.Embed(code)).link("LocalSight")
	tk.Is(t, err, fault.ErrInvalid, `did you mean "LocalSite"`)
	s, err := scan(code).link("localsite")
	tk.OK(t, err)
	tk.Equal(t, "the schema", s, nil)
}

func TestAnUnknownVariableIsAnError(t *testing.T) {
	g := generation.Renamed
	g.Variable = "MODULE_REQUEST_FILE"
	_, err := tk.Must(scan(g.Embed(code)).link("localsite")).InputVariable()
	tk.Is(t, err, artifact.ErrRefused, "upgrade")
}

func TestACachedScanIsUsedOnlyIfSound(t *testing.T) {
	dir := t.TempDir()
	binary, cache := tk.WriteFile(t, filepath.Join(dir, "binary"), generation.Current.Embed(code)),
		filepath.Join(dir, "cache")
	tk.Must(Load(binary, cache, "localsite"))
	s := tk.Must(Load(filepath.Join(dir, "gone"), cache, "localsite"))
	tk.Equal(t, "the variable, from the cache", tk.Must(s.InputVariable()), generation.Current.Variable)
	// The release before this one kept an empty scan of a binary whose input message it did not know.
	tk.WriteFile(t, cache, "planton-schema-1\n")
	tk.Equal(t, "the kind", tk.Must(Load(binary, cache, "localsite")).Kind(), "LocalSite")
}

func bundleOf(t *testing.T, zipped []byte) Bundle {
	return Bundle{Path: tk.WriteFile(t, filepath.Join(t.TempDir(), "bundle.zip"), zipped), Tag: "v1.0.0"}
}

func TestABundleHasKindsAndComments(t *testing.T) {
	b := bundleOf(t, fakehub.CatalogBundle("v1.0.0", generation.Described("A folder of pages.")))
	tk.Equal(t, "the kinds", fmt.Sprint(tk.Must(b.Kinds())), "[LocalSite]")
	field := tk.Must(tk.Must(b.Load("", "localsite")).Explain("", 1))
	tk.Equal(t, "the description", field.Description, "A folder of pages.")
	_, err := b.Load("", "LocalSight")
	tk.Is(t, err, artifact.ErrAbsent, `did you mean "LocalSite"`)
}

// kindEnum is upstream's enum of kinds, with one that is in use at a version.
func kindEnum(version string) *descriptorpb.FileDescriptorProto {
	meta := protowire.AppendString(protowire.AppendTag(nil, 2, protowire.BytesType), version)
	options := &descriptorpb.EnumValueOptions{}
	options.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 10100, protowire.BytesType), meta))
	return &descriptorpb.FileDescriptorProto{Name: new("shared/catalog_kind.proto"),
		EnumType: []*descriptorpb.EnumDescriptorProto{{
			Name:  new("CatalogKind"),
			Value: []*descriptorpb.EnumValueDescriptorProto{{Name: new("LocalSite"), Options: options}},
		}}}
}

func TestOfSeveralAPIVersionsTheOneInUseIsTaken(t *testing.T) {
	next := generation.Current
	next.Package, next.File = strings.Replace(next.Package, "alpha1", "alpha2", 1),
		strings.Replace(next.File, "alpha1", "alpha2", 1)
	shared, first := generation.Current.Files()
	_, second := next.Files()
	for _, version := range []string{"v1alpha1", "v1alpha2"} {
		b := bundleOf(t, fakehub.CatalogBundle("v1.0.0", generation.Set(shared, first, second, kindEnum(version))))
		tk.Equal(t, "the version", string(tk.Must(b.Load("", "localsite")).Input.FullName().Parent().Name()), version)
	}
	_, err := bundleOf(t, fakehub.CatalogBundle("v1.0.0", generation.Set(shared, first, second))).Load("", "localsite")
	tk.Is(t, err, artifact.ErrRefused, "several input messages")
}

func TestADoubtfulBundleIsNotUsed(t *testing.T) {
	set := generation.Described("")
	withManifest := func(text string) []byte {
		return fakehub.Zip(map[string][]byte{"descriptors.binpb": set, "manifest.yaml": []byte(text)})
	}
	for word, c := range map[string]struct {
		zipped []byte
		kind   error
	}{
		"not a zip":         {[]byte("text"), artifact.ErrCorrupt},
		"and not of v1.0.0": {fakehub.CatalogBundle("v0.9.0", set), artifact.ErrCorrupt},
		"has the digest": {withManifest("formatVersion: '2'\nchecksums: {descriptors.binpb: '00'}"),
			artifact.ErrCorrupt},
		"not a set of descriptors": {fakehub.CatalogBundle("v1.0.0", set[:len(set)-1]), artifact.ErrCorrupt},
		`format "3"`:               {withManifest("formatVersion: '3'"), artifact.ErrRefused},
		"no input message": {fakehub.CatalogBundle("v1.0.0", generation.Set(generation.Reshaped.Files())),
			artifact.ErrRefused},
	} {
		_, err := bundleOf(t, c.zipped).Load("", "localsite")
		tk.Is(t, err, c.kind, word)
	}
}

func TestSensitiveOutputs(t *testing.T) {
	sensitive := tk.Must(scan(generation.Current.Embed(code)).link("localsite")).SensitiveOutputs()
	outputs := []string{"edit_key", "editKey", "edit-key.part", "edit_key_id", "title"}
	masked := slices.DeleteFunc(outputs, func(name string) bool { return !sensitive.Has(name) })
	tk.Equal(t, "masked", fmt.Sprint(masked), "[edit_key editKey edit-key.part]")
}

func FuzzScan(f *testing.F) {
	seed := generation.Current.Embed(code)
	tk.Equal(f, "the kind in the seed", tk.Must(scan(seed).link("localsite")).Kind(), "LocalSite")
	f.Add(seed)
	f.Fuzz(func(t *testing.T, program []byte) {
		s, err := scan(program).link("localsite")
		if err != nil && !fault.Known(err) {
			t.Fatalf("an error of no kind: %v", err)
		} else if s != nil {
			_ = s.NewDocument(contract.Current).ApplyDefaults(true) // it may refuse, but not panic
			_, _ = s.Explain("", 3)
			s.SensitiveOutputs()
		}
	})
}
