package relink

import (
	"cmp"
	"slices"
	"sort"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/align"
)

// Regions are matched by their views. In a view each reference holds its address in the target, and not
// its distance from anything, so that the base's view equals the target's wherever the prediction is right.

// storeView writes references into code as a view holds them.
func storeView(k kind, code []byte, references []reference) {
	for i := range references {
		r := &references[i]
		switch r.form {
		case formRelative, formBranch:
			r.address += uint32(r.at)
		case formPage:
			r.address += uint32(r.at) &^ inPageField
		}
	}
	storeCode(k, code, 0, references)
}

// forEach runs work for the numbers below count, on every core.
func (e *encoder) forEach(count int, work func(i int, w *workspace)) error {
	return inOrder(e.ctx, count, stages[int, workspace]{
		start: func(job *int, i int) error {
			*job = i
			return nil
		},
		work: func(job *int, w *workspace) error {
			work(*job, w)
			return nil
		},
		finish: func(*int) error { return nil },
	})
}

func blocksIn(size int) int { return (size + blockSize - 1) / blockSize }

// matchRegion finds the copies for a region's blocks, by the address map so far.
func (e *encoder) matchRegion(number int, base *source) error {
	if !base.kind.hasReferences() {
		return e.matchView(number, base.data)
	}
	view, release, err := borrow[byte](len(base.data))
	if err != nil {
		return err
	}
	defer release()
	p := &predictor{layout: &e.layout, addresses: e.addresses}
	err = e.forEach(blocksIn(len(view)), func(i int, w *workspace) {
		low, high := i*blockSize, min((i+1)*blockSize, len(view))
		copy(view[low:high], base.data[low:high])
		if !base.kind.isCode() {
			p.moveData(view[low:high], base, low)
			return
		}
		w.predicted = base.references(w.predicted[:0], low, high, 0)
		e.addresses.moveAll(w.predicted)
		storeView(base.kind, view[low:high], w.predicted)
	})
	if err != nil {
		return err
	}
	return e.matchView(number, view)
}

func (e *encoder) matchView(number int, view []byte) error {
	memory, release, err := borrow[uint32](align.IndexWords(len(view)))
	if err != nil {
		return err
	}
	defer release()
	index, hints := align.NewIndex(view, memory), e.hints(number)
	first := e.firstBlock(number)
	return e.forEach(blocksIn(e.layout.target.regions[number].size), func(i int, w *workspace) {
		b := e.blocks[first+i]
		e.copies[first+i] = w.matcher.Match(index, e.targetView(b, hints, w))
	})
}

// literalCost is what a new byte costs once it is compressed. Code repeats itself more than data does.
func literalCost(k kind) align.Cost {
	if k.isCode() {
		return 13 * align.Bit / 4
	}
	return 4 * align.Bit
}

func (e *encoder) targetView(b block, hints []align.Hint, w *workspace) align.Target {
	view := w.actual.fill(e.content(b))
	w.widths = slices.Grow(w.widths[:0], b.size)[:b.size]
	w.widths[0] = 1
	for done := 1; done < b.size; done *= 2 {
		copy(w.widths[done:], w.widths[:done])
	}
	references := e.actualReferences(b, w)
	for _, r := range references {
		field := w.widths[r.at:][:r.form.width()]
		clear(field)
		field[0] = byte(len(field))
	}
	k := e.layout.target.regions[b.region].kind
	if k.isCode() {
		storeView(k, view, references)
	}
	return align.Target{Data: view, Widths: w.widths, Hints: hintsFor(b, hints), LiteralCost: literalCost(k)}
}

// hints returns where each move puts a part of a region, in the target's order.
func (e *encoder) hints(number int) []align.Hint {
	from, to := e.layout.base.regions[number], e.layout.target.regions[number]
	if from.kind == kindBuckets {
		return inPlace(to.size)
	}
	var hints []align.Hint
	for _, m := range e.addresses.moves[e.addresses.find(from.address):] {
		source := int(max(m.start, from.address) - from.address)
		if source >= from.size {
			break
		}
		at := int(from.address + uint32(source) + m.shift - to.address)
		if at < to.size {
			hints = append(hints, align.Hint{At: at, Offset: source - at})
		}
	}
	slices.SortStableFunc(hints, func(a, b align.Hint) int { return cmp.Compare(a.At, b.At) })
	return hints
}

// inPlace says again and again that a region is where it was, so that the matcher never loses sight of that.
func inPlace(size int) []align.Hint {
	const interval = 128
	hints := make([]align.Hint, size/interval+1)
	for i := range hints {
		hints[i].At = i * interval
	}
	return hints
}

// hintsFor returns the hints in a block and the last before it, counted from the block's start.
func hintsFor(b block, hints []align.Hint) []align.Hint {
	low := sort.Search(len(hints), func(i int) bool { return hints[i].At > b.start })
	high := sort.Search(len(hints), func(i int) bool { return hints[i].At >= b.start+b.size })
	own := slices.Clone(hints[max(low-1, 0):high])
	for i := range own {
		own[i].At -= b.start
		own[i].Offset += b.start
	}
	return own
}
