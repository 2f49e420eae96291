package artifact

import (
	"crypto/sha256"
	"io/fs"
	"path"
	"strings"
	"testing"
)

func TestNamesThatUpstreamUses(t *testing.T) {
	for _, tag := range []string{"v0.3.26", "v0.3.24-pulumi.kubernetesjob.20260117.0", "v0.3.2.20260107.0",
		"v0.3.3+cli.20260108.0", "flagd/v0.5.0"} {
		name, err := NewName("PlantonHQ/Project-Planton", tag, "pulumi-x_windows_amd64.exe.gz")
		if err != nil {
			t.Fatal(err)
		}
		if name.Source() != "plantonhq/project-planton" || name.Tag() != tag || !name.Compressed() {
			t.Errorf("%s: got %s", tag, name)
		}
	}
}

func TestUnsafeNamesAreRejected(t *testing.T) {
	for _, s := range []string{"", "a/b/c", "a/b/../x", "a/../v1/x", "a/b/v1/..", "a/b/v1//x", "a/b/-rf/x",
		`a/b/v1/..\x`,
		"a/b/v1/x\x00", "a/b/v 1/x", "a/b/v1/x?y", "a/b/v1/.x", "a/b/C:/x", "a/b/" + strings.Repeat("v", 129) + "/x"} {
		if name, err := ParseName(s); err == nil {
			t.Errorf("%q was accepted as %s", s, name)
		}
	}
}

func TestDigestText(t *testing.T) {
	want := NewDigest(sha256.Sum256([]byte("x")))
	for _, s := range []string{want.String(), want.Hex(), strings.ToUpper(want.Hex())} {
		if got, err := ParseDigest(s); err != nil || got != want {
			t.Errorf("%s: got %s, %v", s, got, err)
		}
	}
	for _, s := range []string{"", "sha256:", "sha512:" + want.Hex(), want.Hex()[1:] + "g", strings.Repeat("0", 64)} {
		if _, err := ParseDigest(s); err == nil {
			t.Errorf("%q was accepted", s)
		}
	}
}

func FuzzParseName(f *testing.F) {
	f.Add("a/b/flagd/v1+x/pulumi-x.gz")
	f.Fuzz(func(t *testing.T, s string) {
		name, err := ParseName(s)
		if err != nil {
			return
		}
		if again, err := ParseName(name.String()); err != nil || again != name {
			t.Fatalf("%s does not survive its own text: %v", name, err)
		}
		if path.Clean(name.String()) != name.String() || !fs.ValidPath(name.String()) {
			t.Fatalf("%s is not a plain path", name)
		}
	})
}

func TestEmptyOrBadTextLeavesADigestZero(t *testing.T) {
	for text, wantErr := range map[string]bool{"": false, "bad": true} {
		d := NewDigest(sha256.Sum256(nil))
		if err := d.UnmarshalText([]byte(text)); (err != nil) != wantErr {
			t.Errorf("%q: got the error %v, want one: %v", text, err, wantErr)
		}
		if !d.IsZero() {
			t.Errorf("%q: got %s, want zero", text, d)
		}
	}
}

func TestEmptyOrBadTextLeavesANameZero(t *testing.T) {
	for text, wantErr := range map[string]bool{"": false, "bad": true} {
		n := Name{"a/b", "v1", "x"}
		if err := n.UnmarshalText([]byte(text)); (err != nil) != wantErr {
			t.Errorf("%q: got the error %v, want one: %v", text, err, wantErr)
		}
		if !n.IsZero() {
			t.Errorf("%q: got %s, want zero", text, n)
		}
	}
}
