package relink

import (
	"math/bits"
	"slices"
	"sync"
)

// vote is one reference's word on where an address went: the old address in its top half, and the shift below.
type vote uint64

func newVote(from, to uint32) vote { return vote(from)<<32 | vote(to-from) }

func (v vote) address() uint32 { return uint32(v >> 32) }

func (v vote) shift() uint32 { return uint32(v) }

// ballot collects the votes of one block. It drops most repeats, which cost little as corrections.
type ballot struct {
	votes []vote
	seen  [1 << ballotBits]vote
	twice [1 << ballotBits]bool
}

const ballotBits = 13

func (b *ballot) reset() {
	b.votes = b.votes[:0]
	clear(b.seen[:])
	clear(b.twice[:])
}

func (b *ballot) add(v vote) {
	i := hashOf(v.address()) >> (32 - ballotBits)
	if b.seen[i] == v && b.twice[i] {
		return
	}
	b.twice[i] = b.seen[i] == v
	b.seen[i] = v
	b.votes = append(b.votes, v)
}

// voting is a block whose copies are being asked.
type voting struct {
	number int
	ballot ballot
}

// elect makes the address map that best explains the references in the copies so far, and some other votes.
func (e *encoder) elect(others []vote) error {
	votes, release, err := borrow[vote](len(others) + len(e.target)/pointerSize)
	if err != nil {
		return err
	}
	defer release()
	count := copy(votes, others)
	err = inOrder(e.ctx, len(e.blocks), stages[voting, workspace]{
		start: func(job *voting, i int) error {
			job.number = i
			return nil
		},
		work: func(job *voting, w *workspace) error {
			e.poll(job, w)
			return nil
		},
		finish: func(job *voting) error {
			count += copy(votes[count:], job.ballot.votes)
			return nil
		},
	})
	if err != nil {
		return err
	}
	sortVotes(votes[:count])
	for penalty := 1; ; penalty *= 2 {
		moves := chooseMoves(votes[:count], penalty)
		if len(moves) <= maxMoves(len(e.base)) {
			e.addresses = newAddressMap(moves)
			return nil
		}
	}
}

// poll has a vote from each reference that was copied to where the target has one of the same form.
func (e *encoder) poll(job *voting, w *workspace) {
	job.ballot.reset()
	b, copies := e.blocks[job.number], e.copies[job.number]
	if len(copies) == 0 {
		return
	}
	base := e.baseSources[b.region]
	w.predicted = w.predicted[:0]
	for _, c := range copies {
		w.predicted = base.references(w.predicted, c.From, c.From+c.Length, c.To)
	}
	actual := e.actualReferences(b, w)
	for _, old := range w.predicted {
		for len(actual) > 0 && actual[0].at < old.at {
			actual = actual[1:]
		}
		if len(actual) > 0 && actual[0].at == old.at && actual[0].form == old.form {
			job.ballot.add(newVote(old.address, actual[0].address))
		}
	}
}

// sortVotes divides them by address, in place, and sorts the parts on two cores.
func sortVotes(votes []vote) {
	const parts = 1 << 10
	if len(votes) < parts {
		slices.Sort(votes)
		return
	}
	shift := max(bits.Len64(uint64(slices.Max(votes)))-bits.Len(parts-1), 0)
	var next, ends [parts]int
	for _, v := range votes {
		ends[v>>shift]++
	}
	for part := 1; part < parts; part++ {
		next[part] = ends[part-1]
		ends[part] += ends[part-1]
	}
	starts := next
	for part := range parts {
		for next[part] < ends[part] {
			v := votes[next[part]]
			place := &next[v>>shift]
			votes[next[part]], votes[*place] = votes[*place], v
			*place++
		}
	}
	var both sync.WaitGroup
	for first := range 2 {
		both.Go(func() {
			for part := first; part < parts; part += 2 {
				slices.Sort(votes[starts[part]:ends[part]])
			}
		})
	}
	both.Wait()
}
