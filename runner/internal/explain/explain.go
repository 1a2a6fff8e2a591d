package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Subject is a judged take whose decision is to be explained.
type Subject struct {
	Suite     *suite.Suite
	Case      *suite.Case
	Recording *tape.Recording
	Take      *trace.Trace
	Judgement verdict.Judgement
	// AllRecorded says that each of the take's model requests was the recorded one.
	AllRecorded bool
	// Redactor has learned the take's secrets.
	Redactor *trace.Redactor
	// Ask puts a request to the take's model. Asking the same again gets another answer.
	Ask func(context.Context, *wire.Conversation) (wire.Answer, verdict.Cost, error)
}

var (
	errElsewhere = errors.New("no part of the instructions, tools or parameters causes it: " +
		"the model decides the same with the recorded ones, " +
		"so the cause is in the conversation, or the recording is stale")
	errChance        = errors.New("asked again, the model decides differently, so this take was chance")
	errOtherProvider = errors.New("the change moves to another provider, which cannot be split into parts")
)

// Explain names the part of the change that moved the take's decision, or says why there is none.
func Explain(ctx context.Context, s Subject) *verdict.Explanation {
	judged := s.Judgement.Case
	x := &verdict.Explanation{Version: verdict.Version, Case: judged, Parts: []verdict.Part{}}
	forks := s.forks()
	switch {
	case forks == nil && judged.Outcome == verdict.Inconclusive:
		x.Cause = judged.Reason + "; " + judged.Next
		x.Undecided = true
	case judged.Divergence == 0 && s.Judgement.Misses == nil:
		x.Cause = "the take decides as its recording did"
	case s.AllRecorded:
		x.Cause = "every model request was the recorded one, so no change to what the model sees has a part in it"
	case forks == nil:
		x.Cause = "no call differs, and no expectation names what a reply must say, so there is no decision to follow"
		x.Undecided = true
	}
	for _, f := range forks {
		err := s.explainFork(ctx, f, x)
		if err != nil {
			x.Cause = err.Error()
		}
		// A late decision may only follow from an earlier one, so that is tried next.
		if !errors.Is(err, errElsewhere) {
			x.Undecided = err != nil
			break
		}
	}
	return x
}

// explainFork fills in the cause of one fork, or says why it has none.
func (s Subject) explainFork(ctx context.Context, f fork, x *verdict.Explanation) error {
	change, err := s.changeAt(f.step)
	if err != nil {
		return err
	}
	p := &poll{subject: s, fork: f, change: change, cost: &x.Cost}
	found, err := p.culprits(ctx)
	if err != nil {
		return err
	}
	var words []string
	for _, n := range found {
		part := describe(ctx, s.Suite, change.Parts[n])
		x.Parts = append(x.Parts, part)
		words = append(words, part.String())
	}
	if len(found) > 1 {
		x.Cause = fmt.Sprintf("no single part causes it; %s because of these %d together: %s",
			f.decision, len(found), strings.Join(words, "; "))
		return nil
	}
	x.Cause = f.decision + " because of " + words[0]
	// Undoing the culprit alone is the fix that a reader will try.
	if rest := slices.Delete(p.allParts(), found[0], found[0]+1); len(rest) > 0 {
		if still, err := p.moves(ctx, rest, 0); err == nil && still {
			x.Cause += "; the rest of the change causes it too"
		}
	}
	return nil
}

// changeAt splits the difference between one of the take's requests and the nearest recorded one.
func (s Subject) changeAt(step *trace.Step) (*Change, error) {
	protocol, err := wire.Lookup(step.Model.Protocol)
	if err != nil {
		return nil, err
	}
	sent := protocol.Read(step.Model.Request, nil)
	nearest := s.Recording.Play().Nearest(sent)
	if nearest == nil || s.Recording.Conversation(nearest).Protocol != protocol {
		return nil, errOtherProvider
	}
	return Split(s.Recording.Conversation(nearest), sent), nil
}

// A poll asks the model a fork's request with only some parts of the change applied.
type poll struct {
	subject Subject
	fork    fork
	change  *Change
	cost    *verdict.Cost
}

// quorum is how many answers must agree, since one could be chance.
const quorum = 2

// culprits returns a smallest set of parts that moves the decision.
func (p *poll) culprits(ctx context.Context) ([]int, error) {
	repeats, err := p.moves(ctx, p.allParts(), 1) // the take's own answer counts as one
	if err != nil {
		return nil, err
	}
	if !repeats {
		return nil, errChance
	}
	movesAnyway, err := p.moves(ctx, nil, 0)
	if err != nil {
		return nil, err
	}
	if movesAnyway || len(p.change.Parts) == 0 {
		return nil, errElsewhere
	}
	return Search(len(p.change.Parts), func(parts []int) (bool, error) { return p.moves(ctx, parts, 0) })
}

// moves reports whether the model makes the fork's decision with these parts
// applied. yes is the number of answers that are already known to make it.
func (p *poll) moves(ctx context.Context, parts []int, yes int) (bool, error) {
	request := p.change.With(parts)
	no := 0
	for yes < quorum && no < quorum {
		answer, cost, err := p.subject.Ask(ctx, request)
		p.cost.Add(cost)
		if err != nil {
			return false, fmt.Errorf("the search was cut short: %w", err)
		}
		if p.fork.madeBy(answer) {
			yes++
		} else {
			no++
		}
	}
	return yes >= quorum, nil
}

func (p *poll) allParts() []int {
	all := make([]int, len(p.change.Parts))
	for i := range all {
		all[i] = i
	}
	return all
}
