package report

import (
	"encoding/base64"
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var shots = flag.String("shots", "", "write screenshots of the HTML report into this folder")

const (
	shownCases  = `[...document.querySelectorAll(".case")].filter(c => c.checkVisibility()).map(c => c.querySelector(".name").textContent).join(" ")`
	focusedCase = `document.activeElement.closest(".case").querySelector(".name").textContent`
	paper       = `getComputedStyle(document.body).backgroundColor`
	overflows   = `document.documentElement.scrollWidth > document.documentElement.clientWidth`
	openAll     = `document.querySelectorAll("details").forEach(d => d.open = true)`
)

func (b *browser) shoot(name string) {
	if *shots != "" {
		png := must(base64.StdEncoding.DecodeString(b.send("Page.captureScreenshot", params{}).Get("data").Str))
		must(0, os.WriteFile(filepath.Join(*shots, name+".png"), png, 0o644))
	}
}

func TestPageInABrowser(t *testing.T) {
	b := startBrowser(t)
	run := func(name string, page []byte, test func()) {
		t.Run(name, func(t *testing.T) {
			b.t = t
			b.screen(1120, 900, "light")
			b.open(page)
			test()
			b.quiet()
		})
	}
	page := must(HTML(regression()))
	const worstFirst = "red-eye-to-boston sold-out-to-denver double-refund window-seat one-way-to-austin family-of-four"

	run("the divergence is on the first screen, side by side", page, func() {
		b.shoot("report")
		b.expect("the order", shownCases, worstFirst)
		const marked = `document.querySelector("tr:has(.first) + tr")`
		b.expect("the changed values", `[...`+marked+`.querySelectorAll("mark")].map(m => m.textContent).join()`, "B6 416,DL 88")
		b.expect("the layout", `{ const [l, r] = [...`+marked+`.cells].map(c => c.getBoundingClientRect()); l.top == r.top && l.right <= r.left + 1 && r.bottom < innerHeight }`, "true")
		const result = `document.querySelector(".result pre").checkVisibility()`
		b.expect("a result at first", result, "false")
		b.click(".result summary")
		b.expect("a result after a click", result, "true")
	})
	run("filter and search", page, func() {
		b.click(`#filters [value="Same"]`)
		b.expect("a filter", shownCases, "one-way-to-austin family-of-four")
		b.expect("the status", `document.getElementById("status").textContent`, "2 of 6 cases")
		b.click("#expand")
		b.expect("only the shown cases expand", `document.querySelectorAll(".case[open]").length`, "3")
		b.click(`#filters [value=""]`)
		b.expect("no filter", shownCases, worstFirst)
		b.press("/k7q2")
		b.expect("a search in folded results", shownCases, "red-eye-to-boston")
		b.press(" zzz")
		b.expect("a search that finds nothing", `document.getElementById("status").textContent`, "No case matches.")
	})
	run("keyboard", page, func() {
		b.press("jjjk")
		b.expect("j and k", focusedCase, "sold-out-to-denver")
		b.press("\r")
		b.expect("Enter", `document.activeElement.parentElement.open`, "true")
		b.press("/seat_map\r")
		b.expect("Enter in the search", focusedCase, "window-seat")
	})
	run("light and dark", page, func() {
		light := b.eval(paper).Str
		b.screen(1120, 900, "dark")
		b.shoot("dark")
		b.expect("the system's choice", paper+` == "`+light+`"`, "false")
		b.click("#theme")
		b.expect("the button", paper, light)
	})
	run("phone", page, func() {
		b.screen(375, 1400, "light")
		b.shoot("phone")
		b.eval(openAll)
		b.expect("sideways scrolling", overflows, "false")
	})
	run("suite changes stand out on a green run", must(HTML(doubtful())), func() {
		b.expect("the alert", `{ const a = document.querySelector(".alert"); a.getBoundingClientRect().bottom < innerHeight && a.innerText.includes("red-eye-to-boston") }`, "true")
		b.eval(openAll)
		b.screen(1120, 1700, "light")
		b.shoot("doubtful")
	})
	const markup = `</script></details><img src="x.test"><b id="planted">" onclick="x {{.}} &amp; aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa`
	r := everywhere(markup)
	r.Cases[0].Link = "javascript:void(0)"
	run("markup in a trace stays text", must(HTML(r)), func() {
		b.expect("planted elements", `document.querySelectorAll("img, #planted, [onclick], a").length`, "0")
		b.expect("the cases", `document.querySelectorAll("main > .case").length`, "18")
		b.expect("a name", `document.querySelector(".name").textContent`, markup)
		b.screen(375, 800, "light")
		b.eval(openAll)
		b.expect("sideways scrolling", overflows, "false")
	})
}
