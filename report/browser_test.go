package report

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A browser is one tab of headless Chromium, driven over its DevTools pipe. It
// resolves no name, so nothing can leave the machine.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	id      int
	session string
	events  []gjson.Result
}

type params = map[string]any

func startBrowser(t *testing.T) *browser {
	if os.Getenv("RETAKE_TEST_ALL") != "1" {
		t.Skip("it starts a browser; set RETAKE_TEST_ALL=1")
	}
	if runtime.GOOS == "windows" {
		t.Skip("Go cannot hand a pipe to a program on Windows")
	}
	path := program(t, "chromium", "google-chrome", "chromium-browser")
	profile := must(os.MkdirTemp("", "retake-browser-"))
	commands, in, err := os.Pipe()
	must(0, err)
	out, answers, err := os.Pipe()
	must(0, err)
	cmd := exec.Command(path, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
		"--remote-debugging-pipe", "--user-data-dir="+profile, "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "about:blank")
	cmd.ExtraFiles = []*os.File{commands, answers}
	must(0, cmd.Start())
	commands.Close()
	answers.Close()
	must(0, out.SetReadDeadline(time.Now().Add(5*time.Minute)))
	t.Cleanup(func() {
		in.Close() // the browser ends with its pipe
		stop := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		stop.Stop()
		out.Close()
		_ = os.RemoveAll(profile)
	})
	b := &browser{t: t, in: in, out: bufio.NewReader(out)}
	target := b.send("Target.createTarget", params{"url": "about:blank"}).Get("targetId").Str
	b.session = b.send("Target.attachToTarget", params{"targetId": target, "flatten": true}).Get("sessionId").Str
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.send(domain+".enable", params{})
	}
	b.send("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	return b
}

func (b *browser) read() gjson.Result {
	b.t.Helper()
	text, err := b.out.ReadString(0)
	if err != nil {
		b.t.Fatalf("the browser stopped answering: %v", err)
	}
	message := gjson.Parse(strings.TrimSuffix(text, "\x00"))
	if message.Get("method").Exists() {
		b.events = append(b.events, message)
	}
	return message
}

func (b *browser) send(method string, with params) gjson.Result {
	b.t.Helper()
	b.id++
	message := params{"id": b.id, "method": method, "params": with}
	if b.session != "" {
		message["sessionId"] = b.session
	}
	must(b.in.Write(append(must(json.Marshal(message)), 0)))
	for {
		if answer := b.read(); answer.Get("id").Int() == int64(b.id) {
			if answer.Get("error").Exists() || answer.Get("result.exceptionDetails").Exists() {
				b.t.Fatalf("%s: %s", method, answer.Raw)
			}
			return answer.Get("result")
		}
	}
}

func (b *browser) open(page []byte) {
	path := filepath.Join(b.t.TempDir(), "report.html")
	must(0, os.WriteFile(path, page, 0o644))
	b.events = nil
	loader := b.send("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: path}).String()}).Get("loaderId").Str
	b.send("Page.setLifecycleEventsEnabled", params{"enabled": true})
	for i := 0; ; i++ {
		for i == len(b.events) {
			b.read()
		}
		if e := b.events[i].Get("params"); e.Get("name").Str == "load" && e.Get("loaderId").Str == loader {
			return
		}
	}
}

func (b *browser) screen(width, height int, scheme string) {
	b.send("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600})
	b.send("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

func (b *browser) eval(script string) gjson.Result {
	b.t.Helper()
	return b.send("Runtime.evaluate", params{"expression": script, "returnByValue": true}).Get("result.value")
}

func (b *browser) expect(why, script, want string) {
	b.t.Helper()
	if got := b.eval(script).String(); got != want {
		b.t.Errorf("%s: got %q, want %q", why, got, want)
	}
}

// press types each character; a carriage return is Enter.
func (b *browser) press(keys string) {
	for _, r := range keys {
		key := params{"type": "keyDown", "key": string(r), "text": string(r)}
		if r == '\r' {
			key["key"], key["windowsVirtualKeyCode"] = "Enter", 13
		}
		b.send("Input.dispatchKeyEvent", key)
		key["type"] = "keyUp"
		b.send("Input.dispatchKeyEvent", key)
	}
}

func (b *browser) click(selector string) {
	b.t.Helper()
	at := b.eval("{ const e = document.querySelector(`" + selector + "`); e.scrollIntoView({block: 'center'}); e.getBoundingClientRect().toJSON() }")
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.send("Input.dispatchMouseEvent", params{"type": kind, "button": "left", "clickCount": 1,
			"x": at.Get("x").Num + at.Get("width").Num/2, "y": at.Get("y").Num + at.Get("height").Num/2})
	}
}

// quiet fails if the page has asked for anything, logged an error or thrown one.
func (b *browser) quiet() {
	b.t.Helper()
	for _, e := range b.events {
		switch method := e.Get("method").Str; {
		case method == "Network.requestWillBeSent" && e.Get("params.type").Str != "Document",
			method == "Log.entryAdded", method == "Runtime.exceptionThrown", method == "Page.javascriptDialogOpening":
			b.t.Errorf("the page was not quiet: %s", e.Raw)
		}
	}
}
