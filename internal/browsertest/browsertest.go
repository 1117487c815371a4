// Package browsertest lets a test drive a headless Chromium that can resolve no outside host.
//
// A [Browser] has one tab. A test opens a URL in it, and then runs scripts in the tab's [Browser.Top] document or in
// the [Browser.Inner] one. Pages load in their own time, so most checks are a [Frame.Await].
package browsertest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// timeout bounds every wait. It is long because it only ever runs out in a test that fails.
const timeout = 40 * time.Second

// A Browser is a running Chromium. It is for one goroutine at a time.
type Browser struct {
	t        testing.TB
	devTools *devTools
	tab      string            // the session of the tab
	frames   map[string]string // the sessions of frames in other processes, by target

	oldFrames []string // the targets of the page before, which linger for a while
}

// New starts Chromium until the end of the test, or skips the test if there is none on the PATH or -short is set.
// It reaches 127.0.0.1 and the given names, such as "localhost" or "*.localhost", and no other host.
func New(t testing.TB, names ...string) *Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil || testing.Short() || runtime.GOOS == "windows" {
		t.Skip("this needs chromium, and a few seconds")
	}
	b := &Browser{t: t, devTools: start(t, program, names), frames: map[string]string{}}
	var tab struct{ TargetID string }
	b.must("", "Target.createTarget", object{"url": "about:blank"}, &tab)
	b.must("", "Browser.setDownloadBehavior", object{"behavior": "deny"}, nil)
	b.tab, err = b.attach(tab.TargetID)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func start(t testing.TB, program string, names []string) *devTools {
	rules := "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
	for _, name := range names {
		rules += ", EXCLUDE " + name
	}
	// Not t.TempDir, which fails the test if a last process of Chromium still writes there.
	profile, err := os.MkdirTemp("", "chromium")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(profile) })

	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	cmd := exec.CommandContext(ctx, program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--no-proxy-server", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--disable-back-forward-cache", "--remote-debugging-pipe", "--host-resolver-rules="+rules,
		"--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It does not start as root otherwise.
	}
	theirCommands, commands := pipe(t)
	answers, theirAnswers := pipe(t)
	cmd.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	cmd.Cancel = commands.Close // At that it shuts down, with all its processes.
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = theirAnswers.Close() // So that its death is the end of the answers.
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait()
	})
	return newDevTools(commands, answers)
}

func pipe(t testing.TB) (r, w *os.File) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = r.Close()
		_ = w.Close()
	})
	return r, w
}

func (b *Browser) must(session, method string, params object, result any) {
	b.t.Helper()
	if err := b.devTools.call(session, method, params, result); err != nil {
		b.t.Fatal(err)
	}
}

func (b *Browser) attach(target string) (session string, err error) {
	var attached struct{ SessionID string }
	err = b.devTools.call("", "Target.attachToTarget", object{"targetId": target, "flatten": true}, &attached)
	return attached.SessionID, err
}

// Open sends the tab to a URL. It returns once the old page has gone, which is before the new one has loaded.
func (b *Browser) Open(url string) {
	b.t.Helper()
	old, err := b.frameTargets()
	if err != nil {
		b.t.Fatal(err)
	}
	b.oldFrames = old
	b.must(b.tab, "Page.navigate", object{"url": url}, nil)
}

// A Frame runs a script in a document, as if the reader had just clicked there. It waits for a promise, and returns
// the value as fmt prints it.
type Frame func(script string) (string, error)

// Top returns the Frame of the tab's own document. A script there can reach the frames of the same origin.
func (b *Browser) Top() Frame {
	return func(script string) (string, error) { return b.evaluate(b.tab, script) }
}

// Inner returns the Frame of whatever document of another site, or in a sandbox, is directly inside the top one.
func (b *Browser) Inner() Frame {
	return func(script string) (string, error) {
		session, err := b.innerSession()
		if err != nil {
			return "", err
		}
		return b.evaluate(session, script)
	}
}

// frameTargets returns the frames that are in other processes than their parents.
func (b *Browser) frameTargets() (ids []string, _ error) {
	var list struct {
		TargetInfos []struct{ TargetID string }
	}
	err := b.devTools.call("", "Target.getTargets", object{"filter": []object{{"type": "iframe"}}}, &list)
	for _, target := range list.TargetInfos {
		ids = append(ids, target.TargetID)
	}
	return ids, err
}

func (b *Browser) innerSession() (string, error) {
	targets, err := b.frameTargets()
	if err != nil {
		return "", err
	}
	for _, id := range targets {
		if slices.Contains(b.oldFrames, id) {
			continue
		}
		if b.frames[id] == "" {
			b.frames[id], _ = b.attach(id) // If the frame has gone, the next call fails too.
		}
		isInner, err := b.evaluate(b.frames[id], "parent === top")
		if err != nil {
			delete(b.frames, id)
		} else if isInner == "true" {
			return b.frames[id], nil
		}
	}
	return "", errors.New("the page has no frame of another site")
}

func (b *Browser) evaluate(session, script string) (string, error) {
	var evaluated struct {
		Result struct {
			Value       any
			Description string
		}
		ExceptionDetails any
	}
	params := object{"expression": script, "awaitPromise": true, "returnByValue": true, "userGesture": true}
	if err := b.devTools.call(session, "Runtime.evaluate", params, &evaluated); err != nil {
		return "", err
	}
	if evaluated.ExceptionDetails != nil {
		return "", errors.New(evaluated.Result.Description)
	}
	return fmt.Sprint(evaluated.Result.Value), nil
}

// Run runs a script once and returns its value. An exception fails the test.
func (f Frame) Run(t testing.TB, script string) string {
	t.Helper()
	value, err := f(script)
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return value
}

// Await runs a script again and again until its value contains want, and fails the test if that takes too long.
func (f Frame) Await(t testing.TB, script, want string) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for {
		got, err := f(script)
		if err == nil && strings.Contains(got, want) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s = %q, %v; want %q in it", script, got, err, want)
		}
		time.Sleep(25 * time.Millisecond)
	}
}
