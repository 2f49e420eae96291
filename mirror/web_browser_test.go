package mirror

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

var screenshots = flag.String("screenshots", "", "A folder in which to save pictures of the pages.")

// browser is a real one, with a rig to look at.
type browser struct {
	rig *rig
	ctx context.Context
	// base is the mirror's URL, which is the rig's own unless a proxy stands in front.
	base   string
	status int
}

func (r *rig) browser() *browser {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(tk.Need(r, "chromium")),
		chromedp.NoInheritEnv,
		chromedp.Env(tk.AwayFromHome(r)...),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, name := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "hide-scrollbars",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), 5*time.Minute)
	r.Cleanup(stopWaiting)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, options...)
	r.Cleanup(stopProcess)
	ctx, _ = chromedp.NewContext(ctx)
	b := &browser{rig: r, ctx: ctx}
	b.do(chromedp.EmulateViewport(wide, tall))
	b.watchConsole()
	r.Cleanup(func() { _ = chromedp.Cancel(ctx) }) // the process is stopped in any case
	return b
}

const (
	wide, narrow = 1280, 390
	tall         = 800
)

// watchConsole fails the test on a script's error, on what the security policy refuses, and on a missing style.
func (b *browser) watchConsole() {
	messages := chromedp.Console(b.ctx)
	done := make(chan struct{})
	b.rig.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			isStatusOfPage := strings.Contains(m.Text, "status of") && !strings.Contains(m.URL, "/static/")
			if !isStatusOfPage && m.Type != "debug" {
				b.rig.Errorf("the browser complains of %s: %s", m.URL, m.Text)
			}
		}
	}()
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.rig.Helper()
	tk.OK(b.rig, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.rig.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	tk.OK(b.rig, err)
	return value
}

// load does what leads to another page, and returns that page's text.
func (b *browser) load(steps ...chromedp.Action[chromedp.Void]) string {
	b.rig.Helper()
	response, err := chromedp.RunResponse(b.ctx, steps...)
	tk.OK(b.rig, err)
	b.status = int(response.Status)
	return b.text("body")
}

func (b *browser) open(path string) string {
	b.rig.Helper()
	return b.load(chromedp.Navigate(cmp.Or(b.base, b.rig.front.URL) + path))
}

// follow clicks the link or the button that has a text.
func (b *browser) follow(label string) string {
	b.rig.Helper()
	const find = `[...document.querySelectorAll("a, button")].find(e => e.innerText.startsWith(%q))`
	if !evaluate[bool](b, "!!"+find, label) {
		b.rig.Fatalf("there is no %q to click in:\n%s", label, b.text("body"))
	}
	return b.load(chromedp.Click(chromedp.JSPath(fmt.Sprintf(find, label))))
}

// submit types into a field, and presses Enter.
func (b *browser) submit(field, text string) string {
	b.rig.Helper()
	evaluate[bool](b, `(document.querySelector(%q).value = %q, true)`, field, text)
	return b.load(chromedp.SendKeys(chromedp.CSS(field), "\r"))
}

func (b *browser) search(text string) string { return b.submit("header input", text) }

func (b *browser) signIn(token string) string {
	b.open("/login")
	return b.submit("#token", token)
}

// text returns what an element shows.
func (b *browser) text(selector string) string {
	b.rig.Helper()
	return evaluate[string](b, `document.querySelector(%q)?.innerText ?? ""`, selector)
}

// all returns the text of each element, whether or not it is shown.
func (b *browser) all(selector string) []string {
	b.rig.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].map(e => e.textContent.trim())`, selector)
}

func (b *browser) location() string { return evaluate[string](b, "location.href") }

func (b *browser) pretend(userAgent string) {
	agent := emulation.SetUserAgentOverrideParams{UserAgent: userAgent}
	_, err := chromedp.Call(b.ctx, emulation.SetUserAgentOverride, agent)
	tk.OK(b.rig, err)
}

// inspect fails if anything is off the screen of a phone. With -screenshots it saves the page under a name.
func (b *browser) inspect(name string) {
	b.rig.Helper()
	b.photograph(name)
	b.do(chromedp.EmulateViewport(narrow, tall))
	const offScreen = `[...document.querySelectorAll("header *, main *")]
		.filter(e => e.getBoundingClientRect().right > %d && e.checkVisibility()).map(e => e.outerHTML.slice(0, 100))`
	if lost := evaluate[[]string](b, offScreen, narrow); len(lost) > 0 {
		b.rig.Errorf("%s: at %d px these are off the screen: %q", name, narrow, lost)
	}
	if *screenshots != "" {
		b.prefer("dark")
		b.photograph(name + "-phone")
		b.prefer("light")
	}
	b.do(chromedp.EmulateViewport(wide, tall))
}

func (b *browser) prefer(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	tk.OK(b.rig, err)
}

func (b *browser) photograph(name string) {
	if *screenshots != "" {
		picture := tk.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
		tk.WriteFile(b.rig, filepath.Join(*screenshots, name+".png"), picture)
	}
}

// terminal is an empty home, in which each command gets a new shell.
type terminal struct {
	rig  *rig
	home string
	path string
}

// terminal builds the programs that it is given, and has no others but the system's.
func (r *rig) terminal(programs ...string) *terminal {
	tk.Need(r, "curl")
	bin := r.TempDir()
	for _, program := range programs {
		tk.OK(r, os.Symlink(tk.Build(r, "cmd/"+program, ""), filepath.Join(bin, program)))
	}
	return &terminal{rig: r, home: r.TempDir(), path: bin + ":/usr/bin:/bin"}
}

// try runs a command as it was copied. typed is the answer to its prompt.
func (t *terminal) try(command, typed string) (string, error) {
	shell := exec.CommandContext(t.rig.Context(), "sh", "-c", command)
	shell.Dir = t.home
	shell.Env = []string{"HOME=" + t.home, "PATH=" + t.path}
	shell.Stdin = strings.NewReader(typed + "\n")
	output, err := shell.CombinedOutput()
	return string(output), err
}

func (t *terminal) paste(command, typed string) string {
	t.rig.Helper()
	output, err := t.try(command, typed)
	if err != nil {
		t.rig.Fatalf("%s\nfailed with %v:\n%s", command, err, output)
	}
	return output
}
