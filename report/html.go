package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

var (
	//go:embed html/page.html
	pageSource string
	//go:embed html/page.css
	pageStyle string
	//go:embed html/page.js
	pageScript string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"visible": visible}).Parse(pageSource))
})

// HTML writes the result as one page that needs no network. It reads without
// its script, which only filters and searches.
func HTML(r *verdict.Result) ([]byte, error) {
	s := newStory(r, "candidate")
	// A browser hashes the text with its line ends made alike, however git checked it out.
	style, script := strings.ReplaceAll(pageStyle, "\r", ""), strings.ReplaceAll(pageScript, "\r", "")
	p := page{
		Headline: capital(s.summary.Headline), Counts: s.summary.Counts, Mood: toneClass[s.mood()],
		Style: template.CSS(style), Script: template.JS(script),
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", digest(style), digest(script)),
		Lead:   htmlBlocks(append(s.headline()[1:], s.warnings()...)),
		Facts:  htmlBlocks(slices.Concat([]block{s.facts()}, s.source(), s.outdated(), s.sharedContexts(), s.tools())),
		Tiles:  s.tiles(),
	}
	if !r.Started.IsZero() {
		p.Started = r.Started.UTC().Format("2006-01-02 15:04 UTC")
	}
	if title, items, diffs := s.suiteChanges(); items != nil {
		p.SuiteChanges = htmlBlocks(slices.Concat([]block{{line: title}}, items, diffs))
	}
	const mostOpen = 3
	for n, g := range s.groups {
		for i, c := range g.cases {
			view := s.pageCase(c)
			view.ID, view.Open = fmt.Sprintf("case-%d", len(p.Cases)+1), i == 0 && n < mostOpen && c.Standing() <= verdict.StandsSuspect
			if last := len(p.Filters) - 1; last < 0 || p.Filters[last].Label != view.Label {
				p.Filters = append(p.Filters, pageFilter{Label: view.Label, Tone: view.Tone})
			}
			p.Filters[len(p.Filters)-1].Count++
			p.Cases = append(p.Cases, view)
		}
		if g.what != nil {
			p.Lead += htmlBlocks([]block{say(s.groupHeading(g)...)})
		}
	}
	var out bytes.Buffer
	if err := pageTemplate().Execute(&out, p); err != nil {
		return nil, fmt.Errorf("cannot write HTML: %w", err)
	}
	return []byte(noCommands(out.String())), nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

type page struct {
	Headline, Counts, Mood, Started, Policy string
	Style                                   template.CSS
	Script                                  template.JS
	Lead, SuiteChanges, Facts               template.HTML
	Tiles                                   []pageTile
	Filters                                 []pageFilter
	Cases                                   []pageCase
}

type pageTile struct{ Value, Label, Tone string }

// tiles picks out the facts that say how far the run can be trusted, and what it cost.
func (s *story) tiles() []pageTile {
	cost := s.summary.Cost
	calls, live := 0, 0
	for _, use := range s.summary.Tools {
		if calls += use.Calls; use.Handling == verdict.Live {
			live += use.Calls
		}
	}
	warnIf := map[bool]string{true: "warn"}
	tiles := []pageTile{
		{oneLine(cmp.Or(s.result.Network, "unknown")), "network", warnIf[s.result.Network == "best effort"]},
		{fmt.Sprintf("%d of %d", live, calls), "tool calls live", warnIf[live > 0]},
		{fmt.Sprint(cost.Requests), "live model requests", ""},
		{rounded(cost.Tokens.Input + cost.Tokens.Output), "tokens spent", ""},
	}
	if take, recorded := cost.Take.Tokens, cost.Recording.Tokens; recorded > 0 {
		tiles = append(tiles, pageTile{percent(take, recorded), "tokens against the recording", ""})
	}
	return append(tiles, pageTile{fmt.Sprint(s.summary.Touched), "recordings outdated", ""})
}

type pageFilter struct {
	Label, Tone string
	Count       int
}

type pageCase struct {
	ID, Name, Kind, Label, Tone, Reason, Link string
	Open                                      bool
	Stats                                     []string
	Preface, Findings, Facts                  template.HTML
	Timeline                                  []pageLine
}

type pageLine struct {
	Op           diff.Op
	Turn         int // where a new one starts
	First, Gates bool
	// Sides are the recording's and the take's; either may be nil.
	Sides [2]*pageSide
}

type pageSide struct {
	Step    int
	Title   string
	Reply   bool
	Body    []span
	Tags    []string
	Results []pageResult
}

type pageResult struct{ Title, Text string }

var toneClass = map[style]string{styleGood: "good", styleWarn: "warn", styleBad: "bad", styleStrong: "plain"}

func (s *story) pageCase(c *verdict.Case) pageCase {
	view := pageCase{
		Name: oneLine(c.Name), Kind: "baseline", Label: label(c.Standing()).text, Tone: toneClass[tone(c.Standing())],
		Reason: oneLine(c.Reason), Link: webAddress(c.Link), Timeline: timeline(c), Facts: htmlBlocks(s.caseFacts(c)),
	}
	if c.Kind == "failure" {
		view.Kind = "captured failure"
	}
	if c.Locked {
		view.Kind += ", locked"
	}
	rest := *c
	if rest.Reason = ""; view.Link != "" {
		rest.Link = ""
	}
	view.Preface = htmlBlocks(s.preface(&rest))
	context := s.contextBlocks(c.Context, "", c.Standing() > verdict.StandsSuspect)
	view.Findings = htmlBlocks(slices.Concat(s.findings(c), context, s.nextSteps(c)))
	if c.Mark != "" {
		view.Stats = append(view.Stats, oneLine(c.Mark))
	}
	if takes := s.takes(c); takes != "" || c.Takes.Of > 0 {
		view.Stats = append(view.Stats, cmp.Or(takes, "1 take"))
	}
	if tokens := c.Cost.Take.Tokens; tokens > 0 {
		view.Stats = append(view.Stats, rounded(tokens)+" tokens")
	}
	view.Stats = append(view.Stats, duration(c.Millis))
	return view
}

func timeline(c *verdict.Case) []pageLine {
	var lines []pageLine
	turns := slices.ContainsFunc(c.Diff, func(l diff.Line) bool { return subject(l).Turn > 1 })
	turn := 0
	for i, l := range c.Diff {
		line := pageLine{Op: l.Op, First: i+1 == c.Divergence, Gates: slices.Contains(c.Gating, i+1), Sides: [2]*pageSide{side(l.Old), side(l.New)}}
		if d := subject(l); turns && d.Turn > turn {
			line.Turn, turn = d.Turn, d.Turn
		}
		if old, new := line.Sides[0], line.Sides[1]; old != nil && new != nil && l.Op == diff.Changed {
			old.Body, new.Body = contrast(old.Body[0].Text, new.Body[0].Text, 0)
		}
		lines = append(lines, line)
	}
	return lines
}

func side(d *trace.Decision) *pageSide {
	if d == nil {
		return nil
	}
	s := &pageSide{Step: d.Step, Title: oneLine(title(d)), Reply: d.Kind == trace.KindReply, Body: []span{{Text: body(d)}}, Tags: remarks(d)}
	if d.Effect == trace.EffectWrite {
		s.Tags = slices.Insert(s.Tags, 0, "write")
	}
	if d.Thread > 1 {
		s.Tags = append(s.Tags, fmt.Sprintf("thread %d", d.Thread))
	}
	if d.Result != nil {
		s.Results = append(s.Results, pageResult{"Result", indented(resultText(d.Result))})
		if d.Result.Local != nil {
			s.Tags = append(s.Tags, "result replaced")
			s.Results = append(s.Results, pageResult{"What the tool itself gave", indented(resultText(&trace.Result{Content: d.Result.Local}))})
		}
	}
	return s
}

// indented lays out a result that is JSON, unless its depth would blow it up.
func indented(text string) string {
	const mostGrowth = 8
	var out bytes.Buffer
	if trace.Valid([]byte(text)) != nil || json.Indent(&out, []byte(text), "", "  ") != nil || out.Len() > mostGrowth*len(text) {
		return text
	}
	return out.String()
}

// htmlBlocks lays blocks out. All of their text passes through escape.
func htmlBlocks(blocks []block) template.HTML {
	var out strings.Builder
	writeBlocks(&out, blocks)
	return template.HTML(out.String())
}

func escape(text string) string { return template.HTMLEscapeString(oneLine(text)) }

func writeBlocks(out *strings.Builder, blocks []block) {
	for i, b := range blocks {
		start, afterLine, end := "<p>", "</p>", ""
		switch {
		case b.bullet:
			start, afterLine = "<li>", "</li>"
			if i == 0 || !blocks[i-1].bullet {
				start = "<ul>" + start
			}
			if i == len(blocks)-1 || !blocks[i+1].bullet {
				end = "</ul>"
			}
		case b.folded:
			start, afterLine, end = "<details><summary>", "</summary>", "</details>"
		case b.rows != nil || b.under != nil:
			start, afterLine, end = "<details open><summary>", "</summary>", "</details>"
		}
		out.WriteString(start)
		for _, w := range b.line {
			switch w.style {
			case styleOwn, styleProse:
				out.WriteString(escape(w.text))
			case styleCode:
				out.WriteString("<code>" + escape(w.text) + "</code>")
			default:
				out.WriteString(`<b class="` + toneClass[w.style] + `">` + escape(w.text) + "</b>")
			}
		}
		out.WriteString(afterLine)
		writeRows(out, b.rows)
		writeBlocks(out, b.under)
		out.WriteString(end + "\n")
	}
}

var rowClass = map[byte]string{'-': "removed", '+': "added", '@': "skip", ' ': "same", 0: "output"}

func writeRows(out *strings.Builder, rows []row) {
	if rows == nil {
		return
	}
	out.WriteString(`<div class="rows">`)
	for _, r := range rows {
		out.WriteString(`<div class="` + rowClass[r.mark] + `">` + r.format(func(text string, hot bool) string {
			if hot {
				return "<mark>" + escape(text) + "</mark>"
			}
			return escape(text)
		}) + "</div>")
	}
	out.WriteString("</div>")
}
