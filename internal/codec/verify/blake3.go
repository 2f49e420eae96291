package verify

import (
	"hash"
	"io"
	"math/bits"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"lukechampine.com/blake3"
	"lukechampine.com/blake3/guts"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

func newBlake3() hash.Hash { return blake3.New(len(artifact.Blake3{}), nil) }

// BLAKE3 is a binary tree over its input, so each core can read and hash pieces of a file by itself.
const (
	// leafSize is what the library compresses in one call.
	leafSize = guts.MaxSIMD * guts.ChunkSize
	// pieceSize is a power of two, which makes a piece a whole subtree. It stays in a core's cache once it is read.
	pieceSize = 16 * leafSize
)

// subtree is the chaining value of a run of the input.
type subtree = [8]uint32

// Blake3File returns the size and the BLAKE3 of the file at path. It uses every core.
func Blake3File(path string) (int64, artifact.Blake3, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, artifact.Blake3{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, artifact.Blake3{}, err
	}
	if info.Size() <= pieceSize {
		seen := newBlake3()
		size, err := io.Copy(seen, f)
		return size, artifact.Blake3(seen.Sum(nil)), err
	}

	pieces, err := hashPieces(f, info.Size())
	if err != nil {
		return 0, artifact.Blake3{}, err
	}
	root := parentOf(pieces)
	root.Flags |= guts.FlagRoot
	output := guts.WordsToBytes(guts.CompressNode(root))
	return info.Size(), artifact.Blake3(output[:]), nil
}

func hashPieces(f *os.File, size int64) ([]subtree, error) {
	pieces := make([]subtree, (size+pieceSize-1)/pieceSize)
	var taken atomic.Int64
	var workers errgroup.Group
	for range min(runtime.GOMAXPROCS(0), len(pieces)) {
		workers.Go(func() error {
			buf := make([]byte, pieceSize)
			for i := taken.Add(1) - 1; i < int64(len(pieces)); i = taken.Add(1) - 1 {
				start := i * pieceSize
				piece := buf[:min(pieceSize, size-start)]
				if _, err := f.ReadAt(piece, start); err != nil {
					return err
				}
				pieces[i] = hashPiece(piece, start)
			}
			return nil
		})
	}
	return pieces, workers.Wait()
}

func hashPiece(piece []byte, start int64) subtree {
	leaves := make([]subtree, 0, pieceSize/leafSize)
	for at := 0; at < len(piece); at += leafSize {
		leaf := piece[at:min(at+leafSize, len(piece))]
		chunk := uint64(start+int64(at)) / guts.ChunkSize
		leaves = append(leaves, guts.ChainingValue(guts.CompressSlice(leaf, &guts.IV, chunk, 0)))
	}
	return merge(leaves)
}

func merge(run []subtree) subtree {
	if len(run) == 1 {
		return run[0]
	}
	return guts.ChainingValue(parentOf(run))
}

// parentOf joins two or more subtrees. The left side takes the largest power of two that leaves some for the right.
func parentOf(run []subtree) guts.Node {
	left := 1 << (bits.Len(uint(len(run)-1)) - 1)
	return guts.ParentNode(merge(run[:left]), merge(run[left:]), &guts.IV, 0)
}
