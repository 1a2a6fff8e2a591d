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
	v := newView(r)
	// A browser hashes the text with its line ends made alike, however git checked it out.
	style := strings.ReplaceAll(pageStyle, "\r", "")
	script := strings.ReplaceAll(pageScript, "\r", "")
	const policy = "default-src 'none'; base-uri 'none'; form-action 'none'; style-src %s; script-src %s"
	facts := slices.Concat([]block{v.facts()}, v.source(), v.newRules(), v.outdated(), v.sharedContexts(), v.tools())
	p := page{
		Headline: capital(v.summary.Headline),
		Counts:   v.summary.Counts,
		Tone:     styleClass[v.verdictStyle()],
		Style:    template.CSS(style),
		Script:   template.JS(script),
		Policy:   fmt.Sprintf(policy, digest(style), digest(script)),
		Lead:     htmlBlocks(append(v.headline()[1:], v.warnings()...)),
		Facts:    htmlBlocks(facts),
		Tiles:    v.tiles(),
	}
	if !r.Started.IsZero() {
		p.Started = r.Started.UTC().Format("2006-01-02 15:04 UTC")
	}
	if title, items, diffs := v.suiteChanges(); items != nil {
		p.SuiteChanges = htmlBlocks(slices.Concat([]block{{line: title}}, items, diffs))
	}
	const mostOpen = 3
	for n, g := range v.groups {
		for i, c := range g.cases {
			open := i == 0 && n < mostOpen && c.Standing() <= verdict.StandsSuspect
			p.add(v.pageCase(c), open)
		}
		if g.what != nil {
			p.Lead += htmlBlocks(append([]block{paragraph(v.groupHeading(g)...)}, v.acceptStep(g.cases...)...))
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
	Headline, Counts, Tone, Started, Policy string
	Style                                   template.CSS
	Script                                  template.JS
	Lead, SuiteChanges, Facts               template.HTML
	Tiles                                   []pageTile
	Filters                                 []pageFilter
	Cases                                   []pageCase
}

// add numbers a case, and counts it in its label's filter. Cases with one label come one after another.
func (p *page) add(c pageCase, open bool) {
	c.ID = fmt.Sprintf("case-%d", len(p.Cases)+1)
	c.Open = open
	p.Cases = append(p.Cases, c)
	if last := len(p.Filters) - 1; last < 0 || p.Filters[last].Label != c.Label {
		p.Filters = append(p.Filters, pageFilter{Label: c.Label, Tone: c.Tone})
	}
	p.Filters[len(p.Filters)-1].Count++
}

type pageTile struct{ Value, Label, Tone string }

// tiles picks out the facts that say how far the run can be trusted, and what it cost.
func (v *view) tiles() []pageTile {
	cost := v.summary.Cost
	var calls, live int
	for _, use := range v.summary.Tools {
		calls += use.Calls
		if use.Handling == verdict.Live {
			live += use.Calls
		}
	}
	warnIf := map[bool]string{true: "warn"}
	tiles := []pageTile{
		{oneLine(cmp.Or(v.result.Network, "unknown")), "network", warnIf[v.result.Network == "best effort"]},
		{fmt.Sprintf("%d of %d", live, calls), "tool calls live", warnIf[live > 0]},
		{fmt.Sprint(cost.Requests), "live model requests", ""},
		{rounded(cost.Tokens.Input + cost.Tokens.Output), "tokens spent", ""},
	}
	if recorded := cost.Recording.Tokens; recorded > 0 {
		tiles = append(tiles, pageTile{percent(cost.Take.Tokens, recorded), "tokens against the recording", ""})
	}
	return append(tiles, pageTile{fmt.Sprint(v.summary.Touched), "recordings outdated", ""})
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

var styleClass = map[style]string{styleGood: "good", styleWarn: "warn", styleBad: "bad", styleStrong: "plain"}

func (v *view) pageCase(c *verdict.Case) pageCase {
	shown := pageCase{
		Name:     oneLine(c.Name),
		Kind:     "baseline",
		Label:    standingOf(c).label().text,
		Tone:     styleClass[standingOf(c).style()],
		Reason:   oneLine(c.Reason),
		Link:     webAddress(c.Link),
		Timeline: timeline(c),
		Facts:    htmlBlocks(v.caseFacts(c)),
	}
	if c.Kind == "failure" {
		shown.Kind = "captured failure"
	}
	if c.Locked {
		shown.Kind += ", locked"
	}
	rest := *c // without what the page shows in places of its own
	rest.Reason = ""
	if shown.Link != "" {
		rest.Link = ""
	}
	shown.Preface = htmlBlocks(v.preface(&rest))
	context := v.contextBlocks(c.Context, "", c.Standing() > verdict.StandsSuspect)
	shown.Findings = htmlBlocks(slices.Concat(
		v.addedTurns(c), v.findings(c), context, v.nextSteps(c), v.acceptStep(c)))
	if c.Mark != "" {
		shown.Stats = append(shown.Stats, oneLine(c.Mark))
	}
	if takes := v.takes(c); takes != "" || c.Takes.Of > 0 {
		shown.Stats = append(shown.Stats, cmp.Or(takes, "1 take"))
	}
	if tokens := c.Cost.Take.Tokens; tokens > 0 {
		shown.Stats = append(shown.Stats, rounded(tokens)+" tokens")
	}
	shown.Stats = append(shown.Stats, duration(c.Millis))
	return shown
}

func timeline(c *verdict.Case) []pageLine {
	var lines []pageLine
	turns := slices.ContainsFunc(c.Diff, func(l diff.Line) bool { return subject(l).Turn > 1 })
	turn := 0
	for i, l := range c.Diff {
		old := side(l.Old)
		new := side(l.New)
		line := pageLine{
			Op:    l.Op,
			First: i+1 == c.Divergence,
			Gates: slices.Contains(c.Gating, i+1),
			Sides: [2]*pageSide{old, new},
		}
		if d := subject(l); turns && d.Turn > turn {
			turn = d.Turn
			line.Turn = turn
		}
		if old != nil && new != nil && l.Op == diff.Changed {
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
	s := &pageSide{
		Step:  d.Step,
		Title: oneLine(title(d)),
		Reply: d.Kind == trace.KindReply,
		Body:  []span{{Text: body(d)}},
		Tags:  remarks(d),
	}
	if d.Effect == trace.EffectWrite {
		s.Tags = slices.Insert(s.Tags, 0, "write")
	}
	if d.Thread > 1 {
		s.Tags = append(s.Tags, fmt.Sprintf("thread %d", d.Thread))
	}
	if d.ResultOmitted > 0 {
		s.Results = append(s.Results, pageResult{"Result", omittedText(d)})
	} else if d.Result != nil {
		s.Results = append(s.Results, pageResult{"Result", indented(resultText(d.Result))})
		if d.Result.Local != nil {
			s.Tags = append(s.Tags, "result replaced")
			local := resultText(&trace.Result{Content: d.Result.Local})
			s.Results = append(s.Results, pageResult{"What the tool itself gave", indented(local)})
		}
	}
	return s
}

// indented lays out a result that is JSON, unless its depth would blow it up.
func indented(text string) string {
	const mostGrowth = 8
	var out bytes.Buffer
	if trace.Valid([]byte(text)) != nil {
		return text
	}
	if err := json.Indent(&out, []byte(text), "", "  "); err != nil || out.Len() > mostGrowth*len(text) {
		return text
	}
	return out.String()
}
