package outcome

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// takeOf makes a judged take from one letter: H held, M and N missed in two ways, G missed a default gate, V left the
// recording, C crashed, K found no key, and O met an outage.
func takeOf(letter byte, c *suite.Case, from trace.From) *Take {
	t := &Take{Take: &verdict.Take{Trace: &trace.Trace{}}}
	t.Trace.Add(trace.Step{Model: &trace.Model{From: from}})
	t.Case = verdict.Case{Outcome: verdict.Inconclusive, Reason: string(letter), Takes: verdict.Tally{Of: 1}}
	switch letter {
	case 'H':
		t.Case.Outcome = map[suite.Kind]verdict.Outcome{suite.Baseline: verdict.Same, suite.Failure: verdict.Fixed}[c.Kind]
		t.Case.Takes.Held = 1
	case 'M', 'N', 'G', 'C':
		t.Case.Outcome = map[bool]verdict.Outcome{false: verdict.Regressed, true: verdict.Failing}[c.Open()]
		t.Misses = []string{string(letter)}
	case 'K', 'O':
		t.Unjudged = true
		t.Doubts.Add(doubt.Doubt{Kind: map[byte]doubt.Kind{'K': doubt.NoModel, 'O': doubt.Outage}[letter]})
	}
	if letter == 'G' {
		t.Points = vary.Points{"G": {Kind: vary.Gate}}
	}
	if letter == 'C' {
		t.Trace.End.Fault = trace.Crashed
	}
	return t
}

// side makes the takes that the letters spell, over and over.
func side(letters string, c *suite.Case, from trace.From) func(Options) (*Take, error) {
	n := -1
	return func(o Options) (*Take, error) {
		n++
		t := takeOf(letters[n%len(letters)], c, from)
		t.Number = o.Number
		return t, nil
	}
}

func planOf(c *suite.Case, candidate, base string, from trace.From) Plan {
	plan := Plan{
		Case: c, Cases: 10, Candidate: side(candidate, c, from),
		Borrowed: func(*diff.Context) bool { return false },
		Rejudge:  func(*Take, vary.Noise) *Take { return takeOf('H', c, from) },
	}
	if base != "" {
		plan.Base = side(base, c, from)
	}
	return plan
}

func outcomeOf(t *testing.T, plan Plan) string {
	t.Helper()
	evidence, err := Gather(plan)
	if err != nil {
		t.Fatal(err)
	}
	c, _ := Decide(evidence)
	if again, _ := Decide(evidence); !reflect.DeepEqual(c, again) {
		t.Errorf("deciding twice gives %+v, then %+v", c, again)
	}
	words := []string{string(c.Outcome), c.Mark}
	if !c.IsJudged() && c.Outcome != verdict.Inconclusive {
		words = append(words, "unjudged")
	}
	if c.AsOnBase {
		words = append(words, "as-on-base")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

var (
	baseline = &suite.Case{Kind: suite.Baseline}
	byRate   = &suite.Case{Kind: suite.Baseline, PassRate: 0.9}
	failure  = &suite.Case{Kind: suite.Failure}
	required = &suite.Case{Kind: suite.Failure, Required: true}
	locked   = &suite.Case{Kind: suite.Failure, Fixed: "fixed.jsonl"}
)

func TestOutcome(t *testing.T) {
	const recorded, live = trace.FromRecording, trace.FromLive
	for _, row := range []struct {
		why             string
		c               *suite.Case
		from            trace.From
		candidate, base string
		want            string
	}{
		{"a take that holds is not repeated", baseline, live, "HM", "H", "same"},
		{"a miss on recorded answers needs no base", baseline, recorded, "M", "", "regressed"},
		{"a base that holds confirms it", baseline, recorded, "M", "H", "regressed"},
		{"a base that misses alike excuses it", baseline, recorded, "M", "M", "changed stale unjudged"},
		{"a base that misses otherwise does not", baseline, recorded, "M", "N", "regressed"},
		{"nor one that crashes", baseline, recorded, "M", "C", "regressed"},
		{"code that misses by chance is sampled", baseline, recorded, "MH", "HHM", "changed flaky"},
		{"a default gate that the base fails too leaves the rest judged", baseline, recorded, "G", "G", "changed"},
		{"a steady live miss", baseline, live, "M", "H", "regressed"},
		{"the same without a base", baseline, live, "M", "", "regressed"},
		{"one unlucky take", baseline, live, "MHHHHHHHHH", "H", "changed flaky"},
		{"both always miss", baseline, live, "M", "M", "changed stale unjudged"},
		{"a new mistake on a broken base", baseline, live, "M", "N", "regressed"},
		{"only the change leaves the recording", baseline, live, "V", "H", "inconclusive"},
		{"the same on recorded answers", baseline, recorded, "V", "H", "inconclusive"},
		{"both leave it", baseline, live, "V", "V", "changed unjudged"},
		{"both leave it on recorded answers", baseline, recorded, "V", "V", "changed unjudged"},
		{"both leave it half of the time, and else miss", baseline, live, "MV", "VVM", "changed stale unjudged"},
		{"both leave it half of the time, and else hold", baseline, live, "VH", "HV", "changed flaky"},
		{"a base that often leaves it is still a control", baseline, live, "M", "VH", "regressed"},
		{"with no base, leaving it proves nothing", baseline, live, "V", "", "inconclusive"},
		{"a locked fix that both leave", locked, live, "V", "V", "inconclusive"},
		{"a miss, where the base leaves it", baseline, live, "M", "V", "changed unjudged"},
		{"the same for a locked fix", locked, live, "M", "V", "inconclusive"},
		{"both leave it, under a pass rate", byRate, live, "V", "V", "changed unjudged"},
		{"only the change does, under a pass rate", byRate, live, "V", "H", "inconclusive"},
		{"no key", baseline, live, "K", "H", "inconclusive"},
		{"an outage after a miss", baseline, live, "MO", "H", "inconclusive"},
		{"an outage of the base's", baseline, live, "M", "O", "inconclusive"},
		{"a fix holds three times", failure, live, "H", "", "fixed"},
		{"once is luck", failure, live, "HMM", "", "failing"},
		{"a failure that the base has too", failure, live, "M", "M", "failing"},
		{"a failure that the base had fixed", failure, live, "M", "H", "regressed"},
		{"a failure whose base meets an outage", failure, recorded, "M", "O", "inconclusive"},
		{"a failure that both leave", failure, live, "V", "V", "failing unjudged"},
		{"a required one", required, live, "V", "V", "inconclusive"},
	} {
		if got := outcomeOf(t, planOf(row.c, row.candidate, row.base, row.from)); got != row.want {
			t.Errorf("%s: %s, want %s", row.why, got, row.want)
		}
	}
}

func TestWithoutAModelACaseMayMatchTheBase(t *testing.T) {
	for _, row := range []struct {
		why             string
		c               *suite.Case
		candidate, base string // a letter, and the footprint
		edited          bool
		want            string
	}{
		{"both hold alike", baseline, "H1", "H1", false, "same as-on-base"},
		{"a request differs", baseline, "H1", "H2", false, "inconclusive"},
		{"both lose a write", baseline, "M1", "M1", false, "inconclusive"},
		{"the change edits the case", baseline, "H1", "H1", true, "inconclusive"},
		{"a failure fails alike", failure, "M1", "M1", false, "failing as-on-base"},
		{"a required one needs a model", required, "M1", "M1", false, "inconclusive"},
	} {
		scripted := func(spec string) func(Options) (*Take, error) {
			return func(o Options) (*Take, error) {
				if !o.Scripted {
					return takeOf('K', row.c, trace.FromRecording), nil
				}
				take := takeOf(spec[0], row.c, trace.FromRecording)
				take.Footprint = spec[1:]
				return take, nil
			}
		}
		plan := planOf(row.c, "K", "K", trace.FromRecording)
		plan.Candidate, plan.Base, plan.MayMatchBase = scripted(row.candidate), scripted(row.base), !row.edited
		if got := outcomeOf(t, plan); got != row.want {
			t.Errorf("%s: %s, want %s", row.why, got, row.want)
		}
	}
}

func TestNoiseIsLearnedOnlyFromWhatVaries(t *testing.T) {
	const fresh, fixed, recorded = "fresh", "fixed", "recorded"
	for _, row := range []struct {
		why             string
		kind            vary.Kind
		candidate, base string
		want            string
	}{
		{"an added id that is new in each take", vary.Added, fresh, recorded, "same"},
		{"an added id that stays", vary.Added, fixed, recorded, "regressed"},
		{"a recorded id in which both vary", vary.Generated, fresh, fresh, "same"},
		{"one that only the change makes anew", vary.Generated, fresh, recorded, "regressed"},
		{"one that the change has fixed", vary.Generated, fixed, fresh, "regressed"},
	} {
		serial := 0
		sending := func(value string) func(Options) (*Take, error) {
			return func(o Options) (*Take, error) {
				if value == recorded || o.Noise["key"] {
					return takeOf('H', baseline, trace.FromRecording), nil
				}
				sent := value
				if value == fresh {
					serial++
					sent = fmt.Sprint("id-", serial)
				}
				take := takeOf('M', baseline, trace.FromRecording)
				take.Misses = []string{sent}
				take.Points = vary.Points{"key": {Kind: row.kind, Value: sent}}
				return take, nil
			}
		}
		plan := planOf(baseline, "H", "H", trace.FromRecording)
		plan.Candidate, plan.Base = sending(row.candidate), sending(row.base)
		plan.Rejudge = func(take *Take, _ vary.Noise) *Take { return take }
		if got := outcomeOf(t, plan); got != row.want {
			t.Errorf("%s: %s, want %s", row.why, got, row.want)
		}
	}
}
