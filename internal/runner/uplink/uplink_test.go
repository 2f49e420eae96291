package uplink_test

import (
	"context"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/runner/uplink"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// The questions in these tests make no request.
const mirrorURL = "http://127.0.0.1:1"

func newUplink(values clientconfig.Values) *uplink.Uplink {
	link := tk.Must(uplink.New(&clientconfig.Config{Values: values}, report.Reporter{}))
	link.Clock = &clock.Clock{}
	return link
}

func TestWhichWayARequestTakes(t *testing.T) {
	with := clientconfig.Values{Mirror: []string{mirrorURL}}
	withFallback := clientconfig.Values{Mirror: []string{mirrorURL}, DirectFallback: true}
	away := fault.Unavailable("no answer")
	for name, c := range map[string]struct {
		values clientconfig.Values
		answer error
		want   string
	}{
		"no mirror":                 {clientconfig.Values{}, nil, "origin"},
		"a mirror":                  {with, nil, "mirror"},
		"an outage":                 {with, away, "mirror"},
		"an outage, with fallback":  {withFallback, away, "origin"},
		"a block, with fallback":    {withFallback, fault.New(fault.ErrBlocked, "no"), "mirror"},
		"an absence, with fallback": {withFallback, fault.Absent("none"), "mirror"},
		"offline, with fallback":    {withFallback, fault.New(fault.ErrOffline, "offline"), "mirror"},
	} {
		got, _ := uplink.Route(newUplink(c.values),
			func() (string, error) { return "mirror", c.answer },
			func() (string, error) { return "origin", nil })
		tk.Equal(t, name, got, c.want)
	}
}

func timeOut(ctx context.Context, link *uplink.Uplink) {
	_, _ = uplink.Ask(ctx, link, time.Millisecond, func(ctx context.Context, _ *remote.Mirror) (bool, error) {
		<-ctx.Done()
		return false, ctx.Err()
	})
}

func isAsked(t *testing.T, link *uplink.Uplink) bool {
	asked, _ := uplink.Ask(t.Context(), link, time.Hour, func(context.Context, *remote.Mirror) (bool, error) {
		return true, nil
	})
	return asked
}

func TestASilentMirrorIsLeftAloneForAMinute(t *testing.T) {
	link := newUplink(clientconfig.Values{Mirror: []string{mirrorURL}})
	timeOut(t.Context(), link)
	tk.Equal(t, "asked at once", isAsked(t, link), false)
	tk.Equal(t, "asked by the next command", isAsked(t, link.Fresh()), true)
	link.Clock.Advance(61 * time.Second)
	tk.Equal(t, "asked after a minute", isAsked(t, link), true)
}

func TestAnAnswerEndsTheSilence(t *testing.T) {
	link := newUplink(clientconfig.Values{Mirror: []string{mirrorURL}})
	timeOut(t.Context(), link)
	link.MirrorAnswered()
	tk.Equal(t, "asked", isAsked(t, link), true)
}

func TestACallerWhoGivesUpSaysNothingOfTheMirror(t *testing.T) {
	link := newUplink(clientconfig.Values{Mirror: []string{mirrorURL}})
	expired, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	timeOut(expired, link)
	tk.Equal(t, "asked", isAsked(t, link), true)
}
