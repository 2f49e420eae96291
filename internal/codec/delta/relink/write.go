package relink

import (
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/align"
)

const (
	// groupSize is the most that a group of several blocks holds, before compression.
	groupSize = 4 << 20
	// ownGroup is the size at which a group is closed with its region, since the next has other statistics.
	ownGroup = 16 << 10
	// carefulBytes is how much is given to zstd's best level, which would take minutes over a large new file.
	carefulBytes = 12 << 20
	// smallTarget is the size below which that level is not worth the tens of megabytes that it clears.
	smallTarget = 1 << 20
)

// groupWriter gathers recipes, and compresses them a group at a time.
type groupWriter struct {
	w          io.Writer
	compressor *zstd.Encoder
	group      group
	region     int // of the last recipe
	written    int // before compression
}

func (g *groupWriter) add(b block, r *recipe) error {
	size := sizeOf(g.group.streams)
	if size+sizeOf(r.streams[:]) > groupSize || size >= ownGroup && b.region != g.region {
		if err := g.flush(); err != nil {
			return err
		}
	}
	g.region = b.region
	g.group.put(r)
	return nil
}

func (g *groupWriter) flush() (err error) {
	size := sizeOf(g.group.streams)
	if size == 0 {
		return nil
	}
	if g.written <= carefulBytes && g.written+size > carefulBytes {
		g.compressor, err = newCompressor(zstd.SpeedBetterCompression)
		if err != nil {
			return err
		}
	}
	g.written += size
	_, err = g.w.Write(pack(g.compressor, g.group.streams))
	g.group = group{streams: make([]stream, groupStreams)}
	return err
}

// describing is a block on its way to becoming a recipe.
type describing struct {
	number int
	recipe recipe
}

// write sends the plan, and then the recipes.
func (e *encoder) write(w io.Writer, p *predictor) error {
	level := zstd.SpeedBestCompression
	if len(e.target) < smallTarget {
		level = zstd.SpeedDefault
	}
	compressor, err := newCompressor(level)
	if err != nil {
		return err
	}
	plan := make([]stream, planStreams)
	e.layout.write(&plan[planLayout])
	e.addresses.write(plan)
	if _, err := w.Write(pack(compressor, plan)); err != nil {
		return err
	}

	groups := groupWriter{w: w, compressor: compressor, group: group{streams: make([]stream, groupStreams)}}
	err = inOrder(e.ctx, len(e.blocks), stages[describing, workspace]{
		start: func(job *describing, i int) error {
			*job = describing{number: i}
			return nil
		},
		work: func(job *describing, w *workspace) error {
			return e.describe(&job.recipe, p, e.blocks[job.number], e.copies[job.number], w)
		},
		finish: func(job *describing) error { return groups.add(e.blocks[job.number], &job.recipe) },
	})
	if err != nil {
		return err
	}
	return groups.flush()
}

// describe writes a block's recipe. It does each step as the decoder will, and the next mends what is then wrong.
func (e *encoder) describe(r *recipe, p *predictor, b block, copies []align.Copy, w *workspace) error {
	references := e.actualReferences(b, w)
	out := w.assembled.fill(e.content(b))
	blankLiterals(e.layout.fields(b, out), references, copies)
	p.writeCopies(r, b, copies, out)

	reading := *r
	if err := p.assemble(out, b, &reading, &w.predicted); err != nil {
		return errors.New("the encoder of deltas cannot read its own copies: please report this")
	}
	actual := w.actual.fill(e.content(b))
	writeCorrections(r, e.layout.fields(b, out), e.layout.fields(b, actual), references)
	writePatches(r, out, actual)
	return nil
}

// blankLiterals clears the references that no copy touches. Literals then
// repeat far more, and a correction is a cheaper way to send an address.
func blankLiterals(f fields, references []reference, copies []align.Copy) {
	for _, r := range references {
		for len(copies) > 0 && copies[0].End() <= int(r.at) {
			copies = copies[1:]
		}
		if len(copies) > 0 && copies[0].To < r.end() {
			continue
		}
		here := f.start + uint32(r.at)
		switch r.form {
		case formRelative:
			r.address = here + wordSize
		case formBranch:
			r.address = here
		case formPage:
			r.address = here &^ inPageField
		default:
			r.address = 0
		}
		f.store(r)
	}
}
