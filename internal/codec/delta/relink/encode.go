package relink

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/align"
)

// encoder improves the copies and the address map in turn. Copies show where addresses went,
// and with a better map more of the base looks like the target.
type encoder struct {
	ctx          context.Context
	base, target []byte
	layout       layout
	// The regions of both files.
	baseSources, targetSources []*source

	blocks    []block
	copies    [][]align.Copy // for each block
	addresses *addressMap
}

// workspace is the memory that one worker uses for block after block.
type workspace struct {
	matcher           align.Matcher
	widths            []byte
	actual, assembled buffer
	predicted, found  []reference
}

// Encode writes the body of the delta from base to target, neither of which may be above MaxSize.
// Beside them it needs memory for the base's largest region and an index of it, or about the target's size.
func Encode(ctx context.Context, w io.Writer, base, target []byte) error {
	from, to := &program{data: base}, &program{data: target}
	if !nothingMoved(base, target) {
		from, to = readProgram(base), readProgram(target)
	}
	e := newEncoder(ctx, from, to)
	if err := e.findMoves(from, to); err != nil {
		return err
	}
	p := e.predictor()
	for number, r := range e.layout.target.regions {
		if r.kind != kindBuckets {
			continue
		}
		if err := e.matchRegion(number, p.sources[number]()); err != nil {
			return err
		}
	}
	return e.write(w, p)
}

// nothingMoved reports whether two files differ only by a few bytes in place, so that there is nothing to predict.
func nothingMoved(base, target []byte) bool {
	const fewBytes = 1 << 10
	if len(base) != len(target) {
		return false
	}
	at := 0
	for range fewBytes {
		at += align.CommonPrefix(base[at:], target[at:])
		if at == len(base) {
			return true
		}
		at++
	}
	return false
}

func newEncoder(ctx context.Context, base, target *program) *encoder {
	e := &encoder{ctx: ctx, base: base.data, target: target.data, layout: newLayout(base, target)}
	for number := range e.layout.target.regions {
		e.baseSources = append(e.baseSources, e.layout.base.source(e.base, number))
		e.targetSources = append(e.targetSources, e.layout.target.source(e.target, number))
	}
	e.blocks = e.layout.blocks()
	e.copies = make([][]align.Copy, len(e.blocks))
	return e
}

// findMoves settles the address map, and all copies but those of the buckets, which are computed from it.
func (e *encoder) findMoves(base, target *program) error {
	hasFunctions := e.pairFunctions(base, target)
	// The first round only gathers votes, and code that was paired by name has had its say.
	rough := func(k kind) bool { return k.hasReferences() && (!k.isCode() || !hasFunctions) }
	final := func(k kind) bool { return k != kindBuckets }
	for _, isDue := range []func(kind) bool{rough, final} {
		if err := e.elect(e.regionVotes()); err != nil {
			return err
		}
		for number, s := range e.baseSources {
			if !isDue(s.kind) {
				continue
			}
			if err := e.matchRegion(number, s); err != nil {
				return err
			}
		}
	}
	return e.elect(nil)
}

// predictor returns the decoder's, but for sharing the marks that were made already.
func (e *encoder) predictor() *predictor {
	p := newPredictor(&e.layout, e.base, e.addresses)
	for number, s := range e.baseSources {
		if s.kind != kindBuckets {
			p.sources[number] = func() *source { return s }
		}
	}
	return p
}

// content returns a block of the target.
func (e *encoder) content(b block) []byte { return e.targetSources[b.region].data[b.start:][:b.size] }

// actualReferences returns those that a block of the target has.
func (e *encoder) actualReferences(b block, w *workspace) []reference {
	w.found = e.targetSources[b.region].references(w.found[:0], b.start, b.start+b.size, 0)
	return w.found
}
