package relink

import (
	"context"
	"io"
	"sync"
)

// predictor holds all that the blocks share. Encoder and decoder run the same one.
type predictor struct {
	layout    *layout
	addresses *addressMap
	// sources gives what each region's copies come from. Each is prepared when it is first needed.
	sources []func() *source
}

func newPredictor(l *layout, base []byte, addresses *addressMap) *predictor {
	p := &predictor{layout: l, addresses: addresses}
	for i, r := range l.target.regions {
		p.sources = append(p.sources, sync.OnceValue(func() *source {
			if r.kind == kindBuckets {
				return &source{kind: kindBuckets, data: predictBuckets(l, base, addresses, r.size)}
			}
			return l.base.source(base, i)
		}))
	}
	return p
}

// Decode writes the target to w: exactly size bytes, or an error. The body is not
// trusted, and memory stays within a fraction of the base's size whatever it says.
func Decode(w io.Writer, base, body []byte, size int) error {
	u, err := newUnpacker(body)
	if err != nil {
		return err
	}
	defer u.decompressor.Close()
	p, err := readPlan(u, base, size)
	if err != nil {
		return err
	}

	// The code comes first and needs no marks, so those are ready by the time that workers want them.
	var preparing sync.WaitGroup
	defer preparing.Wait() // the base may be unmapped once Decode returns
	preparing.Go(func() {
		for _, prepare := range p.sources {
			prepare()
		}
	})

	blocks := p.layout.blocks()
	recipes := recipeReader{unpacker: u, budget: groupBudget(size)}
	err = inOrder(context.Background(), len(blocks), stages[rebuilding, []reference]{
		start: func(job *rebuilding, i int) (err error) {
			job.block = blocks[i]
			job.recipe, err = recipes.next()
			return err
		},
		work: p.rebuild,
		finish: func(job *rebuilding) error {
			_, err := w.Write(job.out)
			return err
		},
	})
	if err != nil {
		return err
	}
	if !allFinished(recipes.group.streams) || !u.body.finished() {
		return errDamaged
	}
	return nil
}

func readPlan(u *unpacker, base []byte, size int) (*predictor, error) {
	const maxLayoutSize, maxMoveSize = 4 << 10, 11
	plan, err := u.next(planStreams, maxLayoutSize+maxMoveSize*maxMoves(len(base)))
	if err != nil {
		return nil, err
	}
	l, err := readLayout(&plan[planLayout], len(base), size)
	if err != nil {
		return nil, err
	}
	addresses, err := readAddressMap(plan, len(base))
	if err != nil {
		return nil, err
	}
	return newPredictor(&l, base, addresses), nil
}

// groupBudget bounds the streams of a group, in a delta to a target of this size.
func groupBudget(size int) int { return min(maxGroupSize, maxExpansion*size+4<<10) }

// recipeReader unpacks one group at a time.
type recipeReader struct {
	unpacker *unpacker
	budget   int
	group    group
}

func (r *recipeReader) next() (recipe, error) {
	if !allFinished(r.group.streams) {
		return r.group.take()
	}
	streams, err := r.unpacker.next(groupStreams, r.budget)
	if err != nil {
		return recipe{}, err
	}
	r.group = group{streams: streams}
	return r.group.take()
}

// rebuilding is a block on its way through the decoder.
type rebuilding struct {
	block  block
	recipe recipe
	out    buffer
}

// rebuild fills a job's buffer. scratch is kept from one block to the next.
func (p *predictor) rebuild(job *rebuilding, scratch *[]reference) error {
	b, r := job.block, &job.recipe
	job.out.resize(b.size)
	if err := p.assemble(job.out, b, r, scratch); err != nil {
		return err
	}
	if err := correct(p.layout.fields(b, job.out), r); err != nil {
		return err
	}
	if err := patch(job.out, r); err != nil {
		return err
	}
	if !allFinished(r.streams[:]) {
		return errDamaged
	}
	return nil
}
