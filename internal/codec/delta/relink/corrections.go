package relink

// A correction gives one reference another address than was predicted. Its symbol says which:
// one below recentCount is a recent address, from which streamNear has the difference. The others are:
const (
	correctFar   = recentCount + iota // streamFar has the difference from the prediction
	correctAlike                      // the prediction is as far out as the last was
	correctAgain                      // the same prediction was last corrected to it
	correctSlot                       // from here on: the address that is remembered in that slot
	symbolCount  = 256
)

const (
	// nearBits is the largest difference at which an address replaces the recent one that it was sent from.
	nearBits    = 14
	learnedBits = 10
)

// corrector is what the corrections of a block remember about those before them.
type corrector struct {
	recent         recent
	lastDifference uint32
	learned        [1 << learnedBits]uint32
	// Each address has one slot, so it keeps one symbol, which compresses well.
	slots [symbolCount]uint32
}

func hashOf(address uint32) uint32 {
	const goldenRatio32 = 0x9E3779B1
	return address * goldenRatio32
}

func slotOf(address uint32) byte {
	return byte(correctSlot + hashOf(address)>>16%(symbolCount-correctSlot))
}

func (c *corrector) lesson(predicted uint32) *uint32 {
	return &c.learned[hashOf(predicted)>>(32-learnedBits)]
}

func (c *corrector) remember(predicted, actual uint32) {
	c.lastDifference = actual - predicted
	*c.lesson(predicted) = actual
	c.slots[slotOf(actual)] = actual
}

// write adds the correction from one address to another.
func (c *corrector) write(r *recipe, predicted, actual uint32) {
	nearest := c.recent.nearest(actual)
	near, far := actual-c.recent[nearest], actual-predicted
	symbol := slotOf(actual)
	switch {
	case *c.lesson(predicted) == actual:
		symbol = correctAgain
	case far == c.lastDifference:
		symbol = correctAlike
	case c.slots[symbol] == actual:
	case bitsOf(near) <= bitsOf(far):
		symbol = byte(nearest)
		r.streams[streamNear].putDifference(near)
		c.recent.step(nearest, near, nearBits)
	default:
		symbol = correctFar
		r.streams[streamFar].putDifference(far)
		c.recent.step(recentCount-1, actual-c.recent[recentCount-1], 0)
	}
	r.streams[streamCorrections].putSymbol(symbol)
	c.remember(predicted, actual)
}

// read returns the address that a symbol puts in place of the prediction.
func (c *corrector) read(r *recipe, symbol byte, predicted uint32) uint32 {
	var actual uint32
	switch {
	case symbol < recentCount:
		actual = c.recent.step(int(symbol), r.streams[streamNear].difference(), nearBits)
	case symbol == correctFar:
		actual = predicted + r.streams[streamFar].difference()
		c.recent.step(recentCount-1, actual-c.recent[recentCount-1], 0)
	case symbol == correctAlike:
		actual = predicted + c.lastDifference
	case symbol == correctAgain:
		actual = *c.lesson(predicted)
	default:
		actual = c.slots[symbol]
	}
	c.remember(predicted, actual)
	return actual
}

// fields reads and writes the addresses at any place in a block. In data they are just the words that are there.
type fields struct {
	kind  kind
	data  []byte
	start uint32 // where the block is loaded
}

func (l *layout) fields(b block, data []byte) fields {
	return fields{kind: l.target.regions[b.region].kind, data: data, start: l.addressOf(b)}
}

// unit is what the places of fields are multiples of.
func (f fields) unit() int {
	if f.kind == kindAMD64 {
		return 1
	}
	return wordSize
}

// load returns a reference whose form is formNone if arm64 code has none at that place.
func (f fields) load(at int) reference {
	r := reference{at: int32(at), address: le.Uint32(f.data[at:]), form: formPointer}
	switch f.kind {
	case kindAMD64:
		r.address, r.form = r.address+f.start+uint32(at)+wordSize, formRelative
	case kindARM64:
		r.address, r.form = loadARM64(f.data[at:], f.start+uint32(at))
	}
	return r
}

func (f fields) store(r reference) {
	if f.kind.isCode() {
		storeCode(f.kind, f.data, f.start, []reference{r})
		return
	}
	le.PutUint32(f.data[r.at:], r.address)
}

// writeCorrections makes the predicted fields like the actual ones, wherever those have a reference.
func writeCorrections(r *recipe, predicted, actual fields, references []reference) {
	var c corrector
	done := 0
	for _, place := range references {
		at := int(place.at)
		guess, truth := predicted.load(at), actual.load(at)
		if guess.address == truth.address || guess.form != truth.form {
			continue
		}
		r.streams[streamCorrectionGaps].putCount((at - done) / predicted.unit())
		c.write(r, guess.address, truth.address)
		predicted.store(truth)
		done = at + wordSize
	}
}

// correct applies a recipe's corrections to its block.
func correct(f fields, r *recipe) error {
	var c corrector
	gaps := &r.streams[streamCorrectionGaps]
	for at := 0; len(gaps.data) > 0; at += wordSize {
		at += gaps.upTo(blockSize) * f.unit()
		if at+wordSize > len(f.data) {
			return errDamaged
		}
		field := f.load(at)
		field.address = c.read(r, r.streams[streamCorrections].symbol(), field.address)
		f.store(field)
	}
	return nil
}
