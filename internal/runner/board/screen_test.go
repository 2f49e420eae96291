package board

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
)

// screen is a terminal that knows the sequences that a board may use, and fails the test on any other.
type screen struct {
	t             *testing.T
	width, height int
	// rows has the history too. A wide character's second cell is empty.
	rows     [][]string
	x, y     int
	noWrap   bool
	coloured bool
}

func (s *screen) size() (width, height int) { return s.width, s.height }

var sequence = regexp.MustCompile(`^\x1b\[([?0-9;]*)([A-Za-z])`)

func (s *screen) Write(p []byte) (int, error) {
	for rest := string(p); rest != ""; {
		s.grow()
		if match := sequence.FindStringSubmatch(rest); match != nil {
			s.obey(match[1], match[2])
			rest = rest[len(match[0]):]
			continue
		}
		r, n := utf8.DecodeRuneInString(rest)
		s.put(r)
		rest = rest[n:]
	}
	if s.noWrap {
		s.t.Error("a write left wrapping off")
	}
	return len(p), nil
}

func (s *screen) grow() {
	for len(s.rows) <= s.y {
		s.rows = append(s.rows, nil)
	}
}

func (s *screen) obey(argument, command string) {
	switch {
	case command == "m":
		s.coloured = true
	case argument == "?7":
		s.noWrap = command == "l"
	case command == "A":
		n, _ := strconv.Atoi(argument)
		if n >= s.height {
			s.t.Errorf("the cursor went up %d rows in a window of %d", n, s.height)
		}
		s.y -= n
	case command == "J" && argument == "":
		s.rows = s.rows[:s.y+1]
		fallthrough
	case command == "K" && argument == "":
		s.rows[s.y] = s.rows[s.y][:min(s.x, len(s.rows[s.y]))]
	default:
		s.t.Errorf("the terminal was sent the sequence %s%s", argument, command)
	}
}

func (s *screen) put(r rune) {
	switch {
	case r == '\r':
		s.x = 0
		return
	case r == '\n':
		s.x = 0
		s.y++
		return
	case terminal.Invisible(r):
		s.t.Errorf("the terminal was sent %q", r)
	}
	cells := []string{string(r)}
	if r >= '一' && r <= '龥' {
		cells = append(cells, "")
	}
	if s.x+len(cells) > s.width {
		if s.noWrap {
			s.t.Errorf("a row of the live view is wider than %d: %q", s.width, s.rows[s.y])
		}
		s.put('\n')
		s.grow()
	}
	row := s.rows[s.y]
	s.rows[s.y] = slices.Replace(row, s.x, min(s.x+len(cells), len(row)), cells...)
	s.x += len(cells)
}

// narrow breaks the rows that are now too long, as most terminals do.
func (s *screen) narrow(width int) {
	var rows [][]string
	y := 0
	for i, row := range s.rows {
		if i == s.y {
			y = len(rows)
		}
		if len(row) == 0 {
			rows = append(rows, nil)
		}
		rows = slices.AppendSeq(rows, slices.Chunk(row, width))
	}
	s.rows, s.y, s.width = rows, y, width
}

func (s *screen) String() string {
	var text strings.Builder
	for _, row := range s.rows {
		text.WriteString(strings.TrimRight(strings.Join(row, ""), " ") + "\n")
	}
	return strings.TrimRight(text.String(), "\n")
}
