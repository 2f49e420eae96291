// Package report carries what planton has to tell its user while it works.
package report

import (
	"fmt"
	"sync"
)

// Reporter passes on notices and progress. The zero value says nothing.
type Reporter struct {
	OnNotice   func(message string)
	OnProgress func(what string, done, total int64)
}

// Notice tells the user something.
func (r Reporter) Notice(message string) {
	if r.OnNotice != nil {
		r.OnNotice(message)
	}
}

// Noticef is Notice with a format.
func (r Reporter) Noticef(format string, args ...any) { r.Notice(fmt.Sprintf(format, args...)) }

// Once returns a Reporter that gives each notice only the first time.
func (r Reporter) Once() Reporter {
	var given sync.Map
	once := r
	once.OnNotice = func(message string) {
		if _, isRepeat := given.LoadOrStore(message, true); !isRepeat {
			r.Notice(message)
		}
	}
	return once
}

// Progress says how far a transfer is. It has ended when done is not below total.
func (r Reporter) Progress(what string, done, total int64) {
	if r.OnProgress != nil {
		r.OnProgress(what, done, total)
	}
}
