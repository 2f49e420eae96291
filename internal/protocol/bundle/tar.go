package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"aead.dev/minisign"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const tarBlock = 512

// Size returns the length of the bundle that Write would make, in one piece.
func (inv *Inventory) Size() int64 {
	data, _ := json.MarshalIndent(inv, "", " ") // plain data always encodes
	member := func(size int64) int64 { return tarBlock + (size+tarBlock-1)/tarBlock*tarBlock }
	total := member(int64(len(data))) + member(1) + member(inv.SBOM.Size) + 2*tarBlock
	for _, o := range inv.Objects {
		total += member(o.Size)
	}
	return total
}

// Write signs the inventory, sets its ID, and writes the bundle. open yields each object's bytes.
func Write(w io.Writer, inv *Inventory, sbom []byte, key minisign.PrivateKey, open func(Object) (io.ReadCloser, error)) error {
	inv.SBOM = verify.Bytes(sbom)
	data, err := json.MarshalIndent(inv, "", " ")
	if inv.ID = idOf(data); err != nil || len(data) > maxInventory {
		return cmp.Or(err, fault.Refused("the inventory is over the limit of %d MiB: export fewer releases at a time", maxInventory>>20))
	}
	archive := tar.NewWriter(w)
	add := func(name string, size int64, body io.Reader) error {
		header := &tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: inv.Created.Truncate(time.Second), Format: tar.FormatUSTAR}
		if strings.HasPrefix(name, "programs/") {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(archive, body)
		return err
	}
	for i, text := range [][]byte{data, sign(key, data), sbom} {
		if err := add([]string{inventoryName, signatureName, sbomName}[i], int64(len(text)), bytes.NewReader(text)); err != nil {
			return err
		}
	}
	for _, o := range inv.Objects {
		body, err := open(o)
		if err != nil {
			return err
		}
		if err := errors.Join(add(o.Path, o.Size, verify.Reader(body, o.Blob)), body.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Reader reads a bundle whose inventory has been verified. It writes no file
// and takes no path from the bundle.
type Reader struct {
	*Inventory
	in *cutReader
}

var errCut = fault.Corrupt("the bundle is cut short: copy it again")

// cutReader turns an early end into an error that names it. A bundle says where it ends.
type cutReader struct {
	r   io.Reader
	err error
}

func (c *cutReader) Read(p []byte) (n int, err error) {
	if n, err = c.r.Read(p); n > 0 {
		return n, nil
	}
	if c.err = err; !fault.Known(err) && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		c.err = errCut
	}
	return 0, c.err
}

// member passes use the next member, which must have this name and at most this size.
func (c *cutReader) member(name string, limit int64, use func(io.Reader) error) error {
	// A reader for each member leaves the padding to be checked here, so no byte can change unnoticed.
	archive := tar.NewReader(c)
	header, err := archive.Next()
	if err != nil || header.Name != name || header.Typeflag != tar.TypeReg || header.Size > limit {
		return cmp.Or(c.err, fault.Corrupt("the bundle is damaged, or is not a bundle: %s should come next", name))
	}
	if err := use(archive); err != nil {
		return cmp.Or(c.err, err)
	}
	return c.zeros(-header.Size & (tarBlock - 1))
}

func (c *cutReader) zeros(n int64) error {
	padding := make([]byte, n)
	if _, err := io.ReadFull(c, padding); err != nil || len(bytes.Trim(padding, "\x00")) > 0 {
		return cmp.Or(err, fault.Corrupt("the bundle is damaged between its members"))
	}
	return nil
}

func (c *cutReader) whole(name string, limit int64) (data []byte, err error) {
	err = c.member(name, limit, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// Open reads the inventory and checks its signature.
func Open(r io.Reader, keys Keys) (*Reader, error) {
	in := &cutReader{r: bufio.NewReaderSize(r, 256<<10)}
	data, err := in.whole(inventoryName, maxInventory)
	if err != nil {
		return nil, err
	}
	signature, err := in.whole(signatureName, 4096)
	if err == nil {
		err = keys.verify(data, signature)
	}
	if err != nil {
		return nil, err
	}
	inv, err := parseInventory(data)
	return &Reader{inv, in}, err
}

// Each passes use every object in turn, and reads whatever it leaves. Only a
// nil result means that the whole bundle is sound.
func (r *Reader) Each(use func(Object, io.Reader) error) error {
	for i, o := range append([]Object{{Path: sbomName, Blob: r.SBOM}}, r.Objects...) {
		err := r.in.member(o.Path, o.Size, func(member io.Reader) (err error) {
			body := verify.Reader(member, o.Blob)
			if i > 0 {
				if err = use(o, body); err != nil && !errors.Is(err, artifact.ErrCorrupt) {
					return err
				}
			}
			if _, damage := io.Copy(io.Discard, body); damage != nil {
				return fault.Corrupt("%s in the bundle is damaged (%w): copy the bundle again", o.Path, damage)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := r.in.zeros(2 * tarBlock); err != nil {
		return err
	}
	if n, err := r.in.Read(make([]byte, 1)); n > 0 || err != errCut { //nolint:errorlint // only this very error means a clean end
		return cmp.Or(err, fault.Corrupt("the bundle goes on past its end"))
	}
	return nil
}

// ReadInventory reads the inventory of a bundle, or an inventory file, without checking a signature.
func ReadInventory(path string) (*Inventory, error) {
	file, err := OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	in := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop))) // PowerShell's > writes UTF-16
	var data []byte
	if head, _ := in.Peek(1); string(head) == "{" {
		data, err = io.ReadAll(io.LimitReader(in, 16*maxInventory))
	} else {
		data, err = (&cutReader{r: in}).whole(inventoryName, maxInventory)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parseInventory(data)
}
