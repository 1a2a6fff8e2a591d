// Package prose takes a model's wording out of the comparison of two writes. It
// finds the arguments that are prose, and puts the recorded words back into them
// and into the requests that carry them. What then still differs is no matter of wording.
package prose

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A Rewording is a text that a take words differently from its recording.
type Rewording struct {
	// Tool and Path name the argument, such as "body" or "notes.text". Both are empty for the replies.
	Tool, Path    string
	Recorded, Now string
}

// A Finding is what a judge model made of a Rewording.
type Finding struct {
	// Decided is false if there was no judge, or it gave no finding.
	Decided bool
	// Same says that the two texts mean the same.
	Same bool
	// Reason is the judge's, or says why nothing was decided.
	Reason string
}

// Restore returns the arguments now, with the recorded text at each of paths,
// and the texts that this replaces. Both sets of arguments are in canonical form.
// A path is keys joined by dots, where * is any key, and passes through lists.
func Restore(recorded, now trace.JSON, paths []string) (trace.JSON, []Rewording) {
	var r restoring
	restored := r.below("", gjson.ParseBytes(recorded), gjson.ParseBytes(now), paths)
	return trace.JSON(restored), r.found
}

type restoring struct {
	found []Rewording
}

func (r *restoring) below(at string, recorded, now gjson.Result, paths []string) string {
	if len(paths) == 0 || !sameShape(recorded, now) {
		return now.Raw
	}
	if now.IsArray() {
		return mapChildren(recorded, now, func(_ string, old, new gjson.Result) string {
			return r.below(at, old, new, paths)
		})
	}
	oldKey := longestUnmatched(recorded, now)
	newKey := longestUnmatched(now, recorded)
	return mapChildren(recorded, now, func(key string, old, new gjson.Result) string {
		rest, isText := pathsBelow(paths, key)
		if key == newKey && oldKey != "" {
			// The argument was renamed, and the rule may have either name.
			old = recorded.Get(gjson.Escape(oldKey))
			_, wasText := pathsBelow(paths, oldKey)
			isText = isText || wasText
		}
		path := strings.TrimPrefix(at+"."+key, ".")
		if !isText {
			return r.below(path, old, new, rest)
		}
		if old.Raw == new.Raw || !isWords(old) || !isWords(new) {
			return new.Raw
		}
		r.found = append(r.found, Rewording{Path: path, Recorded: flatten(old), Now: flatten(new)})
		return old.Raw
	})
}

// pathsBelow returns what is left of the paths that go through key, and whether one ends there.
func pathsBelow(paths []string, key string) (rest []string, ends bool) {
	for _, path := range paths {
		head, tail, goesOn := strings.Cut(path, ".")
		switch {
		case path == key || path == "*":
			ends = true
		case goesOn && (head == key || head == "*"):
			rest = append(rest, tail)
		}
	}
	return rest, ends
}

// longestUnmatched returns the key of the longest string in object under a key that other lacks, or "".
func longestUnmatched(object, other gjson.Result) string {
	others := other.Map()
	found := ""
	longest := 0
	for key, value := range object.ForEach {
		if !others[key.Str].Exists() && len(value.Str) > longest {
			found = key.Str
			longest = len(value.Str)
		}
	}
	return found
}

func isWords(v gjson.Result) bool { return v.Type == gjson.String || v.Type == gjson.JSON }

// sameShape reports whether a and b are both objects, or lists of one length.
func sameShape(a, b gjson.Result) bool {
	if a.IsArray() && b.IsArray() {
		return len(a.Array()) == len(b.Array())
	}
	return a.IsObject() && b.IsObject()
}

// mapChildren returns now with each child replaced by f, which also gets the recorded child in that place.
func mapChildren(recorded, now gjson.Result, f func(key string, old, new gjson.Result) string) string {
	var children []string
	if now.IsArray() {
		old := recorded.Array()
		for i, item := range now.Array() {
			children = append(children, f("", old[i], item))
		}
		return "[" + strings.Join(children, ",") + "]"
	}
	old := recorded.Map()
	for key, value := range now.ForEach {
		children = append(children, key.Raw+":"+f(key.Str, old[key.Str], value))
	}
	return "{" + strings.Join(children, ",") + "}"
}

// flatten returns a string's text, or the scalars of a list or an object, a line each.
func flatten(v gjson.Result) string {
	if v.Type != gjson.JSON {
		return v.String()
	}
	var lines []string
	for _, child := range v.ForEach {
		lines = append(lines, flatten(child))
	}
	return strings.Join(lines, "\n")
}
