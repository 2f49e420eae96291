package relink

import "slices"

// What a vote saves if the map agrees with it, and what a move costs, in bits.
const (
	voteBits    = 18
	moveBits    = 18 // and one for each bit by which its shift differs from the last
	maxMoveBits = moveBits + 32
)

// track is a choice of moves, known by its last.
type track struct {
	move
	previous *track
}

// contender is a track, with what it has saved so far.
type contender struct {
	track *track
	saved int
}

// chooseMoves returns the moves that save the most over sorted votes, if each costs penalty times what it does.
func chooseMoves(votes []vote, penalty int) []move {
	best := contender{track: &track{}}
	live := []contender{best}
	for len(votes) > 0 {
		address, before := votes[0].address(), best
		for len(votes) > 0 && votes[0].address() == address {
			count := 1
			for count < len(votes) && votes[count] == votes[0] {
				count++
			}
			next := move{address, votes[0].shift()}
			votes = votes[count:]

			turned := before.saved - penalty*before.track.costOf(next.shift)
			i := slices.IndexFunc(live, func(c contender) bool { return c.track.shift == next.shift })
			if i < 0 {
				i = len(live)
				live = append(live, contender{&track{next, before.track}, turned})
			} else if live[i].saved < turned {
				live[i] = contender{&track{next, before.track}, turned}
			}
			live[i].saved += count * voteBits
			if live[i].saved > best.saved {
				best = live[i]
			}
			live = prune(live, best, penalty)
		}
	}
	var moves []move
	for t := best.track; t != nil; t = t.previous {
		moves = append(moves, t.move)
	}
	slices.Reverse(moves)
	return moves
}

// costOf returns the bits that a further move takes. Going back to the shift before the last is cheap.
func (t *track) costOf(shift uint32) int {
	distance := bitsOf(shift - t.shift)
	if t.previous != nil {
		distance = min(distance, bitsOf(shift-t.previous.shift))
	}
	return moveBits + distance
}

// prune drops the contenders that have fallen behind by more than a move, and the oldest if there are many.
func prune(live []contender, best contender, penalty int) []contender {
	const maxLive = 16
	if len(live) == 1 {
		return live
	}
	live = slices.DeleteFunc(live, func(c contender) bool { return c.saved < best.saved-penalty*maxMoveBits })
	if len(live) > maxLive {
		oldest := slices.IndexFunc(live, func(c contender) bool { return c != best })
		live = slices.Delete(live, oldest, oldest+1)
	}
	return live
}
