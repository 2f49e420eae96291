package relink

import (
	"hash/fnv"
	"slices"
	"sort"

	"github.com/planton-mirror/planton-mirror/internal/codec/delta/align"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta/exe"
)

// function is where the parts of one are: its code, its entry in the index, and its record.
type function [3]struct{ address, size uint32 }

func (p *program) partsOf(f exe.Function) (parts function) {
	for i, part := range [...]exe.Table{f.Code, f.IndexEntry, f.Record} {
		parts[i].address, parts[i].size = p.relative(part.Address), uint32(part.Size)
	}
	return parts
}

// namer gives each function of a program a key from its name. Names repeat, so it counts them too.
type namer struct{ seen map[uint64]uint32 }

func (n *namer) key(name []byte) uint64 {
	if n.seen == nil {
		n.seen = map[uint64]uint32{}
	}
	hash := fnv.New64a()
	hash.Write(name)
	sum := hash.Sum64()
	n.seen[sum]++
	return sum + uint64(n.seen[sum])
}

// pairFunctions makes the first copies: the parts of each function that keep their size, from the one of that name.
// It reports whether there were any.
func (e *encoder) pairFunctions(base, target *program) (found bool) {
	var baseNames, targetNames namer
	known := map[uint64]function{}
	for f := range base.file.Functions(base.module) {
		known[baseNames.key(f.Name)] = base.partsOf(f)
	}
	for f := range target.file.Functions(target.module) {
		from, isKnown := known[targetNames.key(f.Name)]
		if !isKnown {
			continue
		}
		found = true
		for i, to := range target.partsOf(f) {
			if to.size == from[i].size {
				e.addCopy(from[i].address, to.address, int(to.size))
			}
		}
	}
	return found
}

// addCopy notes a copy between addresses, as far as it lies in one block and comes after that block's others.
func (e *encoder) addCopy(fromAddress, toAddress uint32, size int) {
	number := slices.IndexFunc(e.layout.target.regions, func(r region) bool {
		return int(toAddress-r.address) < r.size
	})
	if number < 0 {
		return
	}
	from := int(fromAddress - e.layout.base.regions[number].address)
	to := int(toAddress - e.layout.target.regions[number].address)
	if from+size > e.layout.base.regions[number].size {
		return
	}
	i := e.firstBlock(number) + to/blockSize
	c := align.Copy{To: to % blockSize, From: from, Length: min(size, e.blocks[i].size-to%blockSize)}
	copies := e.copies[i]
	if len(copies) == 0 {
		e.copies[i] = append(copies, c)
		return
	}
	last := &copies[len(copies)-1]
	switch {
	case last.End() == c.To && last.From+last.Length == c.From:
		last.Length += c.Length
	case last.End() <= c.To:
		e.copies[i] = append(copies, c)
	}
}

// firstBlock returns the number of a region's first block.
func (e *encoder) firstBlock(region int) int {
	return sort.Search(len(e.blocks), func(i int) bool { return e.blocks[i].region >= region })
}

// regionVotes says that each region went where its partner is, for want of anything better.
func (e *encoder) regionVotes() []vote {
	const weight = 4
	var votes []vote
	for i, from := range e.layout.base.regions {
		v := newVote(from.address, e.layout.target.regions[i].address)
		votes = append(votes, slices.Repeat([]vote{v}, weight)...)
	}
	return votes
}
