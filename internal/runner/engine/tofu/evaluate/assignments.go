package evaluate

import (
	"strconv"
	"strings"
)

// assignment is one a.b[0]=c of Helm's --set. Its path begins with a key.
type assignment struct {
	path  []step
	value any
}

// step is a key of a mapping, or if that is empty an index of a list.
type step struct {
	key   string
	index int
}

// Helm has the same limit.
const maxIndex = 65536

// setParser reads the argument of --set, in which a backslash makes any character plain.
type setParser struct {
	rest []rune
	// keepsStrings is true for --set-string.
	keepsStrings bool
}

// atEnd is what the parser stops at when the text runs out.
const atEnd rune = -1

func parseAssignments(text string, keepsStrings bool) ([]assignment, bool) {
	p := &setParser{rest: []rune(text), keepsStrings: keepsStrings}
	var assignments []assignment
	for len(p.rest) > 0 {
		path, ok := p.path()
		if !ok {
			return nil, false
		}
		value, ok := p.value()
		if !ok {
			return nil, false
		}
		assignments = append(assignments, assignment{path: path, value: value})
	}
	return assignments, true
}

// until takes the text before the first of the stops, and that stop.
func (p *setParser) until(stops string) (text string, stop rune) {
	var taken []rune
	for len(p.rest) > 0 {
		letter := p.rest[0]
		p.rest = p.rest[1:]
		switch {
		case strings.ContainsRune(stops, letter):
			return string(taken), letter
		case letter != '\\':
			taken = append(taken, letter)
		case len(p.rest) > 0:
			taken = append(taken, p.rest[0])
			p.rest = p.rest[1:]
		}
	}
	return string(taken), atEnd
}

// skip takes a letter if it comes next.
func (p *setParser) skip(letter rune) bool {
	if len(p.rest) == 0 || p.rest[0] != letter {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

// path takes all up to the equals sign, and that too.
func (p *setParser) path() ([]step, bool) {
	var path []step
	for {
		key, stop := p.until("=[,.")
		if key == "" {
			return nil, false
		}
		path = append(path, step{key: key})
		for stop == '[' {
			digits, _ := p.until("]")
			index, err := strconv.Atoi(digits)
			if err != nil || index < 0 || index > maxIndex {
				return nil, false
			}
			path = append(path, step{index: index})
			var between string
			between, stop = p.until("=[.")
			if between != "" {
				return nil, false
			}
		}
		if stop != '.' {
			return path, stop == '='
		}
	}
}

func (p *setParser) value() (any, bool) {
	if !p.skip('{') {
		text, _ := p.until(",")
		return p.typed(text), true
	}
	var list []any
	for {
		text, stop := p.until(",}")
		list = append(list, p.typed(text))
		switch stop {
		case atEnd:
			return nil, false
		case '}':
			p.skip(',')
			return list, true
		}
	}
}

// typed knows booleans, null and whole numbers. One with a leading zero, or a fraction, stays a string.
func (p *setParser) typed(text string) any {
	if p.keepsStrings {
		return text
	}
	switch strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "null":
		return nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || text[0] == '0' && text != "0" {
		return text
	}
	return number
}

// assign sets a value below into, which it changes in place if that is of the right sort, and returns.
func assign(into any, path []step, value any) any {
	if len(path) == 0 {
		return value
	}
	first := path[0]
	if first.key == "" {
		list, _ := into.([]any)
		for len(list) <= first.index {
			list = append(list, nil)
		}
		list[first.index] = assign(list[first.index], path[1:], value)
		return list
	}
	object, ok := into.(mapping)
	if !ok {
		object = mapping{}
	}
	object[first.key] = assign(object[first.key], path[1:], value)
	return object
}
