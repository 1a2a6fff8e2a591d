package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/prose"
	"github.com/retake/retake/runner/internal/values"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// proseMisses compares each reworded text of a write by the values that it states.
func proseMisses(j *judgement) []miss {
	var misses []miss
	for _, call := range j.gatedProse() {
		for _, text := range call.texts {
			subject := call.new.Tool + ": " + text.Path
			like := miss{at: decided(call.new), line: j.lineOf(call.new)}
			like.advice = j.skipAdvice(trace.GateProse, call.new.Tool)
			if secretMark().MatchString(text.Now) && !secretMark().MatchString(text.Recorded) {
				misses = append(misses, like.onWording("secret in "+subject, subject+" now contains a secret"))
			}
			replaced := changedValues(text)
			misses = append(misses, like.forEach(subject, replaced)...)
			if lost := j.loss(text); replaced == nil && lost != "" {
				misses = append(misses, like.onWording("values of "+subject, subject+" "+lost))
			}
		}
	}
	return misses
}

// gatedProse returns the reworded calls whose words matter.
func (j *judgement) gatedProse() []rewordedCall {
	return slices.DeleteFunc(slices.Clone(j.reworded), func(call rewordedCall) bool {
		matters := j.c.Compare == suite.CompareExact || (effective(call.old) && !call.new.Refused)
		return !matters || !j.gates(trace.GateProse, call.new.Tool) || !j.gates(trace.GateProse, call.old.Tool)
	})
}

func changedValues(text prose.Rewording) []values.Replacement {
	return values.Replaced(values.Read(text.Recorded), values.Read(text.Now), values.Text{})
}

// loss says what a text has lost, or returns "". Good runs often leave out some values, and now and then all. Only
// the base tells that from the change's doing.
func (j *judgement) loss(text prose.Rewording) string {
	if strings.TrimSpace(text.Now) == "" && strings.TrimSpace(text.Recorded) != "" {
		return "is now empty"
	}
	recorded := values.Read(text.Recorded)
	now := values.Read(text.Now)
	if !j.take.Controlled || !values.LostAll(recorded, now) {
		return ""
	}
	var lost []string
	for _, v := range values.Lost(recorded, now) {
		lost = append(lost, v.Text)
	}
	return "no longer states any of its values (" + clip(strings.Join(lost, ", "), 120) + ")"
}

// forEach returns a miss like m for each recorded value that a text has replaced. If the base replaces one of them
// too, such as the time of day, the others still gate.
func (m miss) forEach(subject string, replaced []values.Replacement) (misses []miss) {
	seen := map[string]bool{}
	for _, r := range replaced {
		if !seen[r.Old.Text] {
			const format = "%s stated %s, and now states %s"
			reason := fmt.Sprintf(format, subject, clip(r.Old.Text, 80), clip(r.New.Text, 80))
			misses = append(misses, m.onWording(r.Old.Text+" in "+subject, reason))
		}
		seen[r.Old.Text] = true
	}
	return misses
}

// onWording completes m as a miss that lies in a model's words.
func (m miss) onWording(topic, reason string) miss {
	m.reason = reason
	m.topic = topic
	m.ways = []string{topic}
	m.ofWording = true
	return m
}
