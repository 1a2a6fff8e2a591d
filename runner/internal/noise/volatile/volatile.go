// Package volatile keeps values that differ on every run, such as the time or
// a session id, from counting as a change. It puts the recorded value back, so
// that a live model also reasons about the recorded day.
package volatile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Rules say which values are volatile.
type Rules struct {
	// Masks are the manifest's patterns: the first group, else the whole match.
	Masks []*regexp.Regexp
	// Tracked reports whether a value is written in the repository, which makes
	// it deliberate. Nil switches the built-in kinds off.
	Tracked func(value string) bool
	// IsData reports whether the recorded world holds a value, which a mask then leaves alone. It may be nil.
	IsData func(value string) bool
	// Now is the time of this run, and Then that of the recording, if known.
	Now, Then time.Time
}

// json restores every string of raw from the strings of recorded.
func (r *Rules) json(raw, recorded trace.JSON, in scope) trace.JSON {
	hasRules := len(r.Masks) > 0 || r.usesBuiltIn(in)
	if !hasRules || len(raw) == 0 || string(raw) == string(recorded) {
		return raw
	}
	// The order of an object's members means nothing, so a string takes its values from those under the same keys.
	old := map[string][]*line{}
	var elsewhere []*line
	places := stringPlaces(raw)
	inRaw := map[string]bool{}
	for _, at := range places {
		inRaw[at.keys] = true
	}
	for _, at := range stringPlaces(recorded) {
		lines := slices.DeleteFunc(r.lines(at.text, in, r.isRecordedDay), func(l *line) bool { return l.spans == nil })
		if inRaw[at.keys] && len(lines) > 0 {
			old[at.keys] = append(old[at.keys], lines...)
		} else {
			elsewhere = append(elsewhere, lines...)
		}
	}
	if len(old)+len(elsewhere) == 0 {
		return raw
	}
	return trace.MapStrings(raw, func(text string) string {
		from := old[places[0].keys]
		places = places[1:]
		if from == nil {
			from = elsewhere
		}
		return r.restore(text, from, in)
	})
}

// A place is a string of a JSON value, with the keys that lead to it.
type place struct{ keys, text string }

// stringPlaces lists the strings of a value in the order in which they are written.
func stringPlaces(raw trace.JSON) (places []place) {
	var walk func(keys string, v gjson.Result)
	walk = func(keys string, v gjson.Result) {
		switch v.Type {
		case gjson.String:
			places = append(places, place{keys, v.Str})
		case gjson.JSON:
			for key, value := range v.ForEach {
				walk(keys+"/"+key.Str, value)
			}
		}
	}
	walk("", gjson.ParseBytes(raw))
	return places
}

// redate gives the recorded day for the run's own date where the recorded request
// has none to restore, as when a change adds the date. Otherwise saved answers
// and an accepted take would hold for one day only.
func (r *Rules) redate(raw trace.JSON, recorded trace.Request) trace.JSON {
	if len(raw) == 0 || r.Tracked == nil || r.Then.IsZero() {
		return raw
	}
	return trace.MapStrings(raw, func(text string) string {
		for _, s := range slices.Backward(r.spans(text, all, r.isTakeDay)) {
			value := text[s.start:s.end]
			if s.kind != dateKind || isDay(value, r.Then) {
				continue
			}
			if mentions(recorded, value) || r.Tracked(value) {
				continue
			}
			layout := strings.Replace(dayLayout(value, r.Now), " 2 ", " 2, ", 1)
			if builtIn().weekday.FindString(value) != "" {
				layout = "Monday, " + layout
			}
			text = text[:s.start] + r.Then.Format(layout) + text[s.end:]
		}
		return text
	})
}

func mentions(request trace.Request, value string) bool {
	holds := func(raw trace.JSON) bool { return bytes.Contains(raw, []byte(value)) }
	return holds(request.Instructions) || slices.ContainsFunc(request.Messages, holds)
}

// Result returns a tool's result with the masked values of the recorded one.
func (r *Rules) Result(content, recorded trace.JSON) trace.JSON {
	return r.json(content, recorded, masksOnly)
}

// Request returns c with the volatile values of the recorded request. What the
// model itself said, its tool arguments above all, is left alone.
func (r *Rules) Request(c, recorded *wire.Conversation) *wire.Conversation {
	now := c.Request
	old := recorded.Request
	now.Instructions = r.redate(r.json(now.Instructions, old.Instructions, all), old)
	now.Tools = r.json(now.Tools, old.Tools, all)
	now.Params = r.json(now.Params, old.Params, masksOnly)
	now.Messages = slices.Clone(now.Messages)
	// The nth message of a role stands for the recording's nth of that role.
	byRole := map[wire.Role][]trace.JSON{}
	for i, m := range recorded.Messages() {
		byRole[role(m)] = append(byRole[role(m)], old.Messages[i])
	}
	scopes := map[wire.Role]scope{wire.RoleSystem: all, wire.RoleUser: dates, wire.RoleTool: masksOnly}
	for i, m := range c.Messages() {
		in, restorable := scopes[role(m)]
		if left := byRole[role(m)]; restorable && len(left) > 0 {
			now.Messages[i] = r.json(now.Messages[i], left[0], in)
			byRole[role(m)] = left[1:]
		}
		if m.Role == wire.RoleSystem {
			now.Messages[i] = r.redate(now.Messages[i], old)
		}
	}
	return c.Protocol.Read(now, c)
}

// role counts a message that carries a tool's result as the tool's, in every protocol.
func role(m wire.Message) wire.Role {
	if slices.ContainsFunc(m.Parts, func(p wire.Part) bool { return p.Kind == wire.PartResult }) {
		return wire.RoleTool
	}
	return m.Role
}
