// Package vary names the single values in which a take differs from its recording. Takes that are compared by these
// names show which of the values are noise: made anew by every run, and no decision of the agent's.
package vary

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// A Point is one value of a take's that is not the recording's.
type Point struct {
	Kind  Kind
	Value string
	// Field is the path of the argument that holds it, or "" for a part of a request's address.
	Field string
}

// Kind says what a Point's value looks like.
type Kind int

// The kinds of Point.
const (
	// Chosen is any value that someone may have decided on.
	Chosen Kind = iota
	// Generated is an id or a time, where the recording has another.
	Generated
	// Added is an id or a time, in a field that the recording lacks.
	Added
	// Gate stands for the finding of a default gate, such as the order of two writes. Its Value is the same whenever
	// that gate misses.
	Gate
	// Wording is a Gate on a model's words. One such miss of the base's may be chance, so it excuses nothing.
	Wording
)

// Points holds points by name. A name is the same in every take of a case.
type Points map[string]Point

// Add adds more points. A name that comes twice, as for two calls of one tool, keeps both values.
func (p Points) Add(more Points) {
	for name, point := range more {
		if had, twice := p[name]; twice {
			point.Value = had.Value + "\n" + point.Value
			point.Kind = min(point.Kind, had.Kind)
		}
		p[name] = point
	}
}

// Noise holds the names of the points that are known to be noise.
type Noise map[string]bool

// Covers reports whether there are points, and all of them are noise.
func (n Noise) Covers(points Points) bool {
	for name := range points {
		if !n[name] {
			return false
		}
	}
	return len(points) > 0
}

// A Call is a tool's name, or a request's method and address, with its arguments.
type Call struct {
	Name string
	Args trace.JSON
}

// Between returns the points in which a call differs from a recorded one. It reports false if their names differ in
// more than ids, so that they are calls of different things.
func Between(recorded, now Call) (Points, bool) {
	points, ok := generatedWords(recorded.Name+" at", "", recorded.Name, now.Name)
	if !ok {
		return nil, false
	}
	for _, field := range diff.Fields(recorded.Args, now.Args) {
		points.Add(OfField(recorded.Name, field))
	}
	return points, true
}

// OfField returns the points of one argument that differs, in a call of the recorded name.
func OfField(call string, field diff.Field) Points {
	name := call + " " + field.Path
	now := gjson.ParseBytes(field.New)
	whole := Point{Kind: Chosen, Value: now.String(), Field: field.Path}
	if field.Old == nil {
		if onlyGenerated(now) {
			whole.Kind = Added
		}
		return Points{name: whole}
	}
	before := gjson.ParseBytes(field.Old)
	if before.Type == now.Type && now.Type != gjson.JSON {
		if points, ok := generatedWords(name, field.Path, before.String(), now.String()); ok && len(points) > 0 {
			return points
		}
		if isGenerated(before.String()) && isGenerated(now.String()) {
			whole.Kind = Generated
		}
	}
	return Points{name: whole}
}

// onlyGenerated reports whether a value is an id or a time, or holds nothing else.
func onlyGenerated(value gjson.Result) bool {
	if value.Type != gjson.JSON {
		return isGenerated(value.String())
	}
	found := false
	for _, item := range value.ForEach {
		if !onlyGenerated(item) {
			return false
		}
		found = true
	}
	return found
}

// generatedWords returns a point for each word in which two texts differ. It reports false unless they differ in
// nothing but ids and times. The rest of a text that holds such a word is thus still compared.
func generatedWords(name, field, before, now string) (Points, bool) {
	points := Points{}
	if before == now {
		return points, true
	}
	if !slices.Equal(word().Split(before, -1), word().Split(now, -1)) {
		return nil, false
	}
	recorded := word().FindAllString(before, -1)
	for i, value := range word().FindAllString(now, -1) {
		if value == recorded[i] {
			continue
		}
		if !isGenerated(value) || !isGenerated(recorded[i]) {
			return nil, false
		}
		points[fmt.Sprint(name, " #", i)] = Point{Kind: Generated, Value: value, Field: field}
	}
	return points, true
}
