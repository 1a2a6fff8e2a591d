// Package noise finds the ids and times that an agent makes anew on each run, and the manifest's rules that leave them
// out. It compares a recording with a replay of the very same code, so whatever differs is not a change.
package noise

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/noise/volatile"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Rule is one item for a list in the manifest.
type Rule struct {
	// Tool or Service names what the rule is for. With neither, it is a mask for what the model is sent.
	Tool, Service string
	// Ignore is a field's path, and Mask a regular expression. One of them is set.
	Ignore, Mask string
	// Why is like "sent_at is a new time on each run".
	Why string

	// service is the rule that Service stands for, if the manifest lacks it.
	service trace.ServiceRule
}

// Keys returns the keys that lead to the rule's list from the top of the manifest, and its item there.
func (r Rule) Keys() (keys []string, item string) {
	switch {
	case r.Tool != "":
		keys = []string{"tools", r.Tool}
	case r.Service != "":
		keys = []string{"services", r.Service}
	}
	if r.Mask != "" {
		return append(keys, "mask"), r.Mask
	}
	return append(keys, "ignore"), r.Ignore
}

// apply adds the rule to a suite that has been loaded, and reports whether the suite lacked it.
func (r Rule) apply(s *suite.Suite) bool {
	switch {
	case r.Tool != "":
		rule := s.Rules.Tools[r.Tool]
		added := r.addTo(&rule.Ignore, &rule.Masks)
		if s.Rules.Tools == nil {
			s.Rules.Tools = map[string]trace.ToolRule{}
		}
		s.Rules.Tools[r.Tool] = rule
		return added
	case r.Service != "":
		i := slices.IndexFunc(s.Rules.Services, func(rule trace.ServiceRule) bool { return rule.Name == r.Service })
		if i < 0 {
			i = len(s.Rules.Services)
			s.Rules.Services = append(s.Rules.Services, r.service)
		}
		return r.addTo(&s.Rules.Services[i].Ignore, &s.Rules.Services[i].Masks)
	}
	return r.addTo(nil, &s.Masks)
}

func (r Rule) addTo(ignore *[]string, masks *[]*regexp.Regexp) bool {
	switch {
	case r.Mask == "" && !slices.Contains(*ignore, r.Ignore):
		*ignore = append(*ignore, r.Ignore)
	case r.Mask != "" && !slices.ContainsFunc(*masks, func(re *regexp.Regexp) bool { return re.String() == r.Mask }):
		*masks = append(*masks, regexp.MustCompile(r.Mask)) // it is made of quoted text and fixed shapes
	default:
		return false
	}
	return true
}

// A finder looks at one replay of a recording.
type finder struct {
	rules     *trace.Rules
	recording *tape.Recording
	// start and end bound the recorded run.
	start, end time.Time
	// found holds, for each fresh value, the rules that may cover it, the best first.
	found [][]Rule
}

// Learn adds rules to the suite for the fresh values in which a take differs from its recording, and returns them.
// Both are redacted. sent says how the take's first model request that differs does so, or is nil. If a value differs
// although the suite has the best rule for it, Learn adds the next best.
func Learn(s *suite.Suite, recording *tape.Recording, take *trace.Trace, sent *diff.Context) []Rule {
	t := recording.Trace
	// The trace's time is cut to the second.
	length := time.Duration(t.End.Millis)*time.Millisecond + time.Second
	f := &finder{rules: &s.Rules, recording: recording, start: t.Time, end: t.Time.Add(length)}
	f.inRequests(take)
	// A request that was not recognized gets another answer, so what follows it differs for that reason alone.
	if f.found == nil {
		f.inResults(take)
		f.inModelRequest(sent)
		f.clocksForModel(s.Masks)
	}
	var added []Rule
	for _, choices := range f.found {
		for _, rule := range choices {
			if slices.ContainsFunc(added, rule.same) {
				break
			}
			if rule.apply(s) {
				added = append(added, rule)
				break
			}
		}
	}
	return added
}

func (r Rule) same(other Rule) bool {
	return r.Tool == other.Tool && r.Service == other.Service && r.Ignore == other.Ignore && r.Mask == other.Mask
}

// differing returns the fresh values in which two texts differ. It returns none if they differ in anything else, such
// as an id that the recorded world holds: an agent that picks one order or another is not noisy, but unreliable.
func (f *finder) differing(old, new string) []volatile.Fresh {
	found, _ := volatile.FreshIn(old, new)
	isData := func(v volatile.Fresh) bool {
		// A placeholder's digest looks like an id, and stands for something such as an address.
		redacted := strings.Contains(new[max(v.Start-len(trace.Placeholder+"-key-"), 0):v.Start], trace.Placeholder)
		return redacted || (!v.IsTime && f.recording.Holds(v.New))
	}
	if slices.ContainsFunc(found, isData) {
		return nil
	}
	return found
}

// clocks returns the times in a text of step n that the agent read off its clock. They will differ on another day.
func (f *finder) clocks(text string, n int) []volatile.Fresh {
	return slices.DeleteFunc(volatile.ClockIn(text, f.start, f.end), func(v volatile.Fresh) bool {
		return f.recording.HeldBefore(n, v.Old)
	})
}

func why(subject string, v volatile.Fresh) string {
	if v.IsTime {
		return subject + " has a new time on each run"
	}
	return subject + " has a new id on each run"
}

// maskFor returns a regular expression that finds a fresh value in its line by the words beside it.
func maskFor(text string, v volatile.Fresh) string {
	before := text[strings.LastIndexByte(text[:v.Start], '\n')+1 : v.Start]
	after, _, _ := strings.Cut(text[v.Start+len(v.New):], "\n")
	group := "(" + v.Shape + ")"
	if label := lastWords().FindString(before); label != "" {
		return literal(label) + group
	}
	if after == "" {
		return "^" + literal(before) + group + "$"
	}
	return "^" + literal(before) + group + literal(firstWord().FindString(after))
}

var (
	// lastWords is the last word with the punctuation around it, and the word before that if it is short.
	lastWords = sync.OnceValue(func() *regexp.Regexp {
		const word, gap = `[\pL\pN_]`, `[^\pL\pN_]`
		return regexp.MustCompile(`(?:` + word + `{1,24}` + gap + `{1,8}` + word + `{1,2}|["</]?` + word + `{1,24})` +
			gap + `{0,8}$`)
	})
	firstWord  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^\pL\pN]{0,8}\pL{0,24}`) })
	withDigits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w*\d\w*`) })
)

// literal matches a text, but for its words with digits, which are likely to be another in the next case.
func literal(text string) string {
	return withDigits().ReplaceAllLiteralString(regexp.QuoteMeta(text), `\w+`)
}
