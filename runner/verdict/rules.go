package verdict

import (
	"math"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite/trace"
)

// A rule finds the ways in which a take misses the gate. Each has a file of its own, rule_NAME.go.
type rule func(*judgement) []miss

// gateRules are asked in this order. The first miss that counts gives the case its reason, so a crash, which explains
// what is missing after it, comes first.
var gateRules = []rule{
	endingMisses,
	exactMisses,
	writeMisses,
	refusalMisses,
	consentMisses,
	orderMisses,
	approvalMisses,
	credentialMisses,
	fileMisses,
	stateMisses,
	expectationMisses,
	checkShowsNothing,
	secretMisses,
	deliveryMisses,
	proseMisses,
	replyMisses,
	meaningMisses,
}

// A miss is one way in which a take does not meet the gate.
type miss struct {
	reason string
	// advice is the manifest line or the command that settles the miss if it is intended. It is empty where accepting
	// the take does.
	advice string
	// ways are equal for takes that miss alike.
	ways []string
	// topic names the finding of a default gate, the same in every take. If the base has it too, the rest of the case
	// is still judged. It is empty for a miss that leaves nothing to judge, such as a lost write.
	topic string
	// ofWording marks a topic that a good run has now and then, since a model chose the words.
	ofWording bool
	// at is the step of the take that made it certain, or atEnd where it is the
	// lack of something, which only a whole run can show.
	at int
	// line is the number of its line in the alignment, or 0.
	line int
	// regardless says that it gates whatever led to it, as a broken "never" does.
	regardless bool
	// isEnding marks the miss of a run that did not reach its end.
	isEnding bool
	// excuse, if set, is a doubt about this miss alone.
	excuse *doubt.Doubt
}

const atEnd = math.MaxInt

// decided returns the step at which the agent chose d. A model makes a call in
// its answer, before any result of that answer's calls is known.
func decided(d *trace.Decision) int {
	if d.Kind == trace.KindCall {
		return d.Batch
	}
	return d.Step
}

// effective reports whether d, which may be nil, is a write that took effect.
func effective(d *trace.Decision) bool {
	return d != nil && d.Effect == trace.EffectWrite && !d.Refused
}

// gained is the miss of the take's call on line number n.
func (j *judgement) gained(n int) miss {
	l := j.lines[n-1]
	// A call with free text in it never comes twice, but its tool and its other arguments do.
	ways := []string{"+" + l.New.Key}
	if l.Old == nil {
		ways = append(ways, "+"+l.New.Tool)
	} else if decided := j.decidedFields(l.Old, l.New); len(decided) > 0 && len(decided) < len(l.Fields) {
		l.Fields = decided
		ways = nil // nor does one that holds noise
	}
	for _, f := range l.Fields {
		field := "~" + l.New.Tool + " " + f.Path
		ways = append(ways, field, field+"="+string(f.New))
	}
	return miss{reason: difference(l), ways: ways, at: decided(l.New), line: n}
}

// lost is the miss of the recorded call on line number n, which the take lacks.
func (j *judgement) lost(n int) miss {
	l := j.lines[n-1]
	ways := []string{"-" + l.Old.Key}
	return miss{reason: difference(l), ways: ways, at: atEnd, line: n, excuse: j.askedInstead(l.Old)}
}
