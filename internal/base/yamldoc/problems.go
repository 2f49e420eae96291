package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Problems collects what is wrong with a document, so that all of it is reported at once.
type Problems struct{ list []problem }

type problem struct {
	at   Position
	text string
}

// Add notes a problem with the value at path.
func (p *Problems) Add(at Position, path, format string, args ...any) {
	if path != "" {
		path += ": "
	}
	p.list = append(p.list, problem{at, path + fmt.Sprintf(format, args...)})
}

// Err returns the problems, one a line in the order of the file, or nil.
func (p *Problems) Err() error {
	if len(p.list) == 0 {
		return nil
	}
	slices.SortStableFunc(p.list, func(a, b problem) int {
		return cmp.Or(strings.Compare(a.at.File, b.at.File), cmp.Compare(a.at.Line, b.at.Line))
	})
	const most = 100
	var lines []string
	for _, item := range p.list[:min(len(p.list), most)] {
		lines = append(lines, item.at.String()+": "+item.text)
	}
	if len(p.list) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(p.list)-most))
	}
	if len(lines) > 1 {
		return fault.Invalid("%d problems:\n%s", len(p.list), strings.Join(lines, "\n"))
	}
	return fault.Invalid("%s", lines[0])
}

// Join extends a field path.
func Join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }
