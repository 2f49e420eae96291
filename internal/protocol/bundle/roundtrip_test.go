package bundle_test

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var (
	content = tk.Data(1, 5000)
	blob    = verify.Bytes(content)
	record  = artifact.Record{Name: tk.Name("acme/x/v1/a.txt"), Content: blob, Original: blob}
	object  = bundle.Object{Path: "objects/a", Blob: blob, Encoding: bundle.Original, Content: blob}
)

// signer makes bundles of one file.
type signer struct {
	key     minisign.PrivateKey
	trusted bundle.Keys
}

func newSigner(t *testing.T) signer {
	t.Setenv(bundle.PasswordVariable, "")
	name := filepath.Join(t.TempDir(), "site")
	tk.Must(bundle.GenerateKey(name))
	return signer{tk.Must(bundle.LoadPrivateKey(name + ".key")), tk.Must(bundle.LoadKeys([]string{name + ".pub"}))}
}

func inventory() *bundle.Inventory {
	inv := bundle.NewInventory()
	inv.Records = []artifact.Record{record}
	inv.Objects = []bundle.Object{object}
	return inv
}

func (s signer) write(w io.Writer, inv *bundle.Inventory) error {
	open := func(bundle.Object) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return bundle.Write(w, inv, []byte("{}"), s.key, open)
}

func (s signer) whole(t *testing.T, inv *bundle.Inventory) []byte {
	var out bytes.Buffer
	tk.OK(t, s.write(&out, inv))
	return out.Bytes()
}

func (s signer) parts(t *testing.T, inv *bundle.Inventory) []string {
	return tk.Must(bundle.Create(filepath.Join(t.TempDir(), "b"), bundle.MinPart, func(w io.Writer) (string, error) {
		err := s.write(w, inv)
		return inv.ID, err
	}))
}

// read describes the content of all the objects.
func (s signer) read(r io.Reader) (artifact.Blob, error) {
	b, err := bundle.Open(r, s.trusted)
	if err != nil {
		return artifact.Blob{}, err
	}
	seen := verify.NewHasher()
	err = b.Each(func(o bundle.Object, body io.Reader) error { return o.Decode(seen, body, nil) })
	return seen.Blob(), err
}

func (s signer) readFile(path string) (artifact.Blob, error) {
	file, err := bundle.OpenFile(path)
	if err != nil {
		return artifact.Blob{}, err
	}
	defer file.Close()
	return s.read(file)
}

func TestABundleGivesBackItsContentAndHasTheSizeForetold(t *testing.T) {
	s, inv := newSigner(t), inventory()
	data := s.whole(t, inv)
	tk.Equal(t, "the content", tk.Must(s.read(bytes.NewReader(data))), blob)
	tk.Equal(t, "the size", inv.Size(), int64(len(data)))
}

func TestDamageIsFoundWhereverItIs(t *testing.T) {
	s := newSigner(t)
	data := s.whole(t, inventory())
	flipped := func(at int) []byte {
		damaged := bytes.Clone(data)
		damaged[at] ^= 1
		return damaged
	}
	objectAt := bytes.Index(data, content)
	for want, damaged := range map[string][]byte{
		"inventory.json should come next":    flipped(0),
		"does not match its signature":       flipped(520),
		"objects/a in the bundle is damaged": flipped(objectAt),
		"between its members":                flipped(objectAt + len(content)),
		"cut short":                          data[:len(data)-1],
		"past its end":                       slices.Concat(data, []byte{0}),
	} {
		_, err := s.read(bytes.NewReader(damaged))
		tk.Is(t, err, artifact.ErrCorrupt, want)
	}
}

func TestAnOutageIsNotTakenForDamage(t *testing.T) {
	s := newSigner(t)
	data := s.whole(t, inventory())
	_, err := s.read(io.MultiReader(bytes.NewReader(data[:len(data)/2]), iotest.ErrReader(fault.Unavailable("away"))))
	tk.Is(t, err, artifact.ErrUnavailable, "away")
}

func TestAnUnknownKeyIsRefused(t *testing.T) {
	_, err := newSigner(t).read(bytes.NewReader(newSigner(t).whole(t, inventory())))
	tk.Is(t, err, artifact.ErrRefused, "unknown key", "--trust-key")
}

func TestASignedInventoryMustStillMakeSense(t *testing.T) {
	s := newSigner(t)
	for name, spoil := range map[string]func(*bundle.Inventory){
		"an unknown encoding":    func(inv *bundle.Inventory) { inv.Objects[0].Encoding = "xz" },
		"a delta with no base":   func(inv *bundle.Inventory) { inv.Objects[0].Encoding = bundle.Delta },
		"a path that climbs":     func(inv *bundle.Inventory) { inv.Objects[0].Path = "../a" },
		"an object with no name": func(inv *bundle.Inventory) { inv.Records = nil },
		"a name with no object":  func(inv *bundle.Inventory) { inv.Objects = nil },
		"another original":       func(inv *bundle.Inventory) { inv.Records[0].Original.Size++ },
		"a token": func(inv *bundle.Inventory) {
			inv.Events = []wire.Event{{ID: "1", Kind: wire.Token}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inv := inventory()
			spoil(inv)
			_, err := s.read(bytes.NewReader(s.whole(t, inv)))
			tk.Is(t, err, artifact.ErrCorrupt, "the inventory")
		})
	}
}

func TestANewerFormatAsksForAnUpgrade(t *testing.T) {
	s, inv := newSigner(t), inventory()
	inv.Format = 99
	_, err := s.read(bytes.NewReader(s.whole(t, inv)))
	tk.Is(t, err, artifact.ErrRefused, "newer format 99", "upgrade")
}

func TestPartsOpenByAnyOfTheirNames(t *testing.T) {
	s := newSigner(t)
	parts := s.parts(t, inventory())
	for _, path := range append(parts, strings.TrimSuffix(parts[0], ".001")) {
		tk.Equal(t, path, tk.Must(s.readFile(path)), blob)
	}
}

func TestAFaultyPartIsNamed(t *testing.T) {
	s := newSigner(t)
	parts := s.parts(t, inventory())
	second := tk.Must(os.ReadFile(parts[1]))
	for want, data := range map[string][]byte{
		"is cut short":      second[:1000],
		"is not a part":     second[1:],
		"is a foreign part": tk.Must(os.ReadFile(parts[0])),
		"is damaged":        slices.Concat(second[:len(second)-1], []byte("x")),
	} {
		tk.WriteFile(t, parts[1], data)
		_, err := s.readFile(parts[0])
		tk.Is(t, err, artifact.ErrCorrupt, "b.002 "+want)
	}
	tk.OK(t, os.Remove(parts[1]))
	_, err := s.readFile(parts[0])
	tk.Is(t, err, artifact.ErrAbsent, "part 2")
}

func TestAFailedWriteLeavesNoFile(t *testing.T) {
	for _, split := range []int64{0, bundle.MinPart} {
		dir := t.TempDir()
		_, err := bundle.Create(filepath.Join(dir, "b"), split, func(w io.Writer) (string, error) {
			tk.Must(w.Write(content))
			return "", io.ErrClosedPipe
		})
		tk.Is(t, err, io.ErrClosedPipe)
		tk.Equal(t, "files", len(tk.Must(os.ReadDir(dir))), 0)
	}
}

func TestAnInventoryIsReadFromABundleOrAsWindowsWritesIt(t *testing.T) {
	text := tk.Must(json.Marshal(inventory()))
	wide := []byte{0xFF, 0xFE}
	for _, c := range text {
		wide = append(wide, c, 0)
	}
	whole := newSigner(t).whole(t, inventory())
	for name, data := range map[string][]byte{"bundle": whole, "UTF-8": text, "UTF-16": wide} {
		inv := tk.Must(bundle.ReadInventory(tk.WriteFile(t, filepath.Join(t.TempDir(), name), data)))
		tk.Equal(t, name, inv.Records[0].Name, record.Name)
	}
}

func TestAKeyIsNeverOverwritten(t *testing.T) {
	name := filepath.Join(t.TempDir(), "site")
	tk.WriteFile(t, name+".pub", "kept")
	_, err := bundle.GenerateKey(name)
	tk.Is(t, err, fault.ErrInvalid, "site.pub exists")
	_, err = bundle.LoadPrivateKey(name + ".key")
	tk.Is(t, err, fault.ErrInvalid, "not a usable private key")
}

func TestOtherBytesNeedAnApproval(t *testing.T) {
	inv, held := inventory(), record
	tk.OK(t, inv.CheckConflict(held, record))
	held.Content = verify.Bytes(nil)
	tk.Is(t, inv.CheckConflict(held, record), fault.ErrConflict, "approve them")
	inv.Events = []wire.Event{{Kind: wire.Approve, Subject: record.Name.String(), Value: blob.Digest.String()}}
	tk.OK(t, inv.CheckConflict(held, record))
}
