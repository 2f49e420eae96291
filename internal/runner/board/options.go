package board

import (
	"io"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
)

// options are all that a Board knows of the world.
type options struct {
	out    io.Writer
	size   terminal.Size // nil where there is no live view
	colour bool
	host   host
	now    func() time.Time
	ticks  func(every time.Duration) <-chan time.Time
	// logLimit is how many bytes of a resource's log are held before they are printed as a part.
	logLimit int
}

func optionsFor(out io.Writer, size terminal.Size, getenv func(string) string) options {
	o := options{out: out, size: size, host: hostOf(getenv), now: time.Now, ticks: time.Tick, logLimit: 1 << 20}
	// Some runners give a job a terminal, and keep every frame that is drawn on it.
	if o.host != noHost || getenv("CI") == "true" {
		o.size = nil
	}
	o.colour = o.size != nil && getenv("NO_COLOR") == ""
	return o
}

// host is a CI system whose page can fold a part of a job's log.
type host int

const (
	noHost host = iota
	gitHub
	gitLab
)

func hostOf(getenv func(string) string) host {
	if getenv("GITHUB_ACTIONS") == "true" {
		return gitHub
	}
	if getenv("GITLAB_CI") == "true" {
		return gitLab
	}
	return noHost
}
