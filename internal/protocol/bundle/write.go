package bundle

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const (
	tarBlock = 512
	// tarEnd is how many zeros end an archive.
	tarEnd = 2 * tarBlock
)

// padding returns how many zeros follow a member of this size.
func padding(size int64) int64 { return (tarBlock - size%tarBlock) % tarBlock }

// Size returns the length of the bundle that Write would make, in one piece.
func (inv *Inventory) Size() int64 {
	const signatureSize = tarBlock // at most

	data, _ := json.MarshalIndent(inv, "", " ") // plain data always encodes
	member := func(size int64) int64 { return tarBlock + size + padding(size) }
	total := member(int64(len(data))) + member(signatureSize) + member(inv.SBOM.Size) + tarEnd
	for _, o := range inv.Objects {
		total += member(o.Size)
	}
	return total
}

// Write signs the inventory, sets its ID, and writes the bundle. open yields each object's bytes.
func Write(
	w io.Writer, inv *Inventory, sbom []byte, key minisign.PrivateKey, open func(Object) (io.ReadCloser, error),
) error {
	inv.SBOM = verify.Bytes(sbom)
	data, err := json.MarshalIndent(inv, "", " ")
	if err != nil {
		return err
	}
	if len(data) > maxInventory {
		const format = "the inventory is over the limit of %d MiB: export fewer releases at a time"
		return fault.Refused(format, maxInventory>>20)
	}
	inv.ID = idOf(data)

	out := memberWriter{archive: tar.NewWriter(w), modified: inv.Created.Truncate(time.Second)}
	if err := out.addBytes(inventoryName, data); err != nil {
		return err
	}
	if err := out.addBytes(signatureName, sign(key, data)); err != nil {
		return err
	}
	if err := out.addBytes(sbomName, sbom); err != nil {
		return err
	}
	for _, o := range inv.Objects {
		body, err := open(o)
		if err != nil {
			return err
		}
		err = out.add(o.Path, o.Size, verify.Reader(body, o.Blob))
		if err := errors.Join(err, body.Close()); err != nil {
			return err
		}
	}
	return out.archive.Close()
}

type memberWriter struct {
	archive  *tar.Writer
	modified time.Time
}

func (w memberWriter) add(name string, size int64, body io.Reader) error {
	header := &tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: w.modified, Format: tar.FormatUSTAR}
	if strings.HasPrefix(name, "programs/") {
		header.Mode = 0o755
	}
	if err := w.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(w.archive, body)
	return err
}

func (w memberWriter) addBytes(name string, data []byte) error {
	return w.add(name, int64(len(data)), bytes.NewReader(data))
}
