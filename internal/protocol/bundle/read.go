package bundle

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const (
	maxSignature = 4096
	// maxInventoryFile bounds an inventory outside a bundle, which lists all that a mirror holds.
	maxInventoryFile = 16 * maxInventory
)

// Reader reads a bundle whose inventory has been verified. It writes no file
// and takes no path from the bundle.
type Reader struct {
	*Inventory
	in *cutReader
}

// Open reads the inventory and checks its signature.
func Open(r io.Reader, keys Keys) (*Reader, error) {
	in := &cutReader{r: bufio.NewReaderSize(r, 256<<10)}
	data, err := in.whole(inventoryName, maxInventory)
	if err != nil {
		return nil, err
	}
	signature, err := in.whole(signatureName, maxSignature)
	if err != nil {
		return nil, err
	}
	if err := keys.verify(data, signature); err != nil {
		return nil, err
	}
	inv, err := parseInventory(data)
	if err != nil {
		return nil, err
	}
	return &Reader{Inventory: inv, in: in}, nil
}

// Each passes use every object in turn, and reads whatever it leaves. Only a
// nil result means that the whole bundle is sound.
func (r *Reader) Each(use func(Object, io.Reader) error) error {
	skip := func(Object, io.Reader) error { return nil }
	if err := r.readObject(Object{Path: sbomName, Blob: r.SBOM}, skip); err != nil {
		return err
	}
	for _, o := range r.Objects {
		if err := r.readObject(o, use); err != nil {
			return err
		}
	}
	return r.in.end()
}

func (r *Reader) readObject(o Object, use func(Object, io.Reader) error) error {
	return r.in.member(o.Path, o.Size, func(member io.Reader) error {
		body := verify.Reader(member, o.Blob)
		useErr := use(o, body)
		if useErr != nil && !errors.Is(useErr, artifact.ErrCorrupt) {
			return useErr
		}
		// What use found corrupt may be damage in the bundle, which shows only at the object's end.
		if _, err := io.Copy(io.Discard, body); err != nil {
			return fault.Corrupt("%s in the bundle is damaged (%w): copy the bundle again", o.Path, err)
		}
		return useErr
	})
}

// ReadInventory reads the inventory of a bundle, or an inventory file, without checking a signature.
func ReadInventory(path string) (*Inventory, error) {
	file, err := OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := inventoryIn(bufio.NewReader(textfile.NewReader(file)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return parseInventory(data)
}

func inventoryIn(r *bufio.Reader) ([]byte, error) {
	if head, _ := r.Peek(1); string(head) == "{" {
		return io.ReadAll(io.LimitReader(r, maxInventoryFile))
	}
	in := &cutReader{r: r}
	return in.whole(inventoryName, maxInventory)
}
