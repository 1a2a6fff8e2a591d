package world

import (
	"context"
	"slices"
	"time"

	"github.com/retake/retake/suite/trace"
)

// An agent that sends several model requests at once may use the answers in the order in which they come. A replay has
// them all at once, so it holds each one back until the answer that overtook it in the recording has been given.

const (
	// answerGap lets the agent take in one answer before the next comes.
	answerGap = 30 * time.Millisecond
	// orderSlack is how much longer than in the recording an answer waits for a request that may never come.
	orderSlack = time.Second
)

// answerOrder tracks which recorded answers have been given.
type answerOrder struct {
	// given is by the recorded step.
	given map[int]*givenAnswer
	// abandoned is closed once the take has left the recording, whose order then says nothing.
	abandoned chan struct{}
}

type givenAnswer struct {
	// done is closed once the answer is given. at and step then say when, and as which step of the take.
	done chan struct{}
	at   time.Time
	step int
}

func newAnswerOrder() answerOrder {
	return answerOrder{given: map[int]*givenAnswer{}, abandoned: make(chan struct{})}
}

func (o *answerOrder) of(recorded int) *givenAnswer {
	if o.given[recorded] == nil {
		o.given[recorded] = &givenAnswer{done: make(chan struct{})}
	}
	return o.given[recorded]
}

func (o *answerOrder) abandon() {
	select {
	case <-o.abandoned:
	default:
		close(o.abandoned)
	}
}

// awaitOrder waits until it is a recorded answer's turn. recorded is nil for a live answer.
func (r *Replay) awaitOrder(ctx context.Context, recorded *trace.Step) {
	if recorded == nil {
		r.order.abandon()
		return
	}
	if recorded.After == 0 {
		return
	}
	earlier := r.order.of(recorded.After)
	patience := time.NewTimer(time.Duration(recorded.Millis)*time.Millisecond + orderSlack)
	defer patience.Stop()
	came := false
	r.awaitModel(func() {
		select {
		case <-earlier.done:
			came = true
			time.Sleep(time.Until(earlier.at.Add(answerGap)))
		case <-patience.C:
		case <-r.order.abandoned:
		case <-r.done:
		case <-ctx.Done():
		}
	})
	if !came {
		r.order.abandon()
	}
}

// noteOrder marks a model step of the take as given, and keeps its place in the order for a later accept. recorded
// is nil for a live answer. The trace had since steps when the request came.
func (r *Replay) noteOrder(step, recorded *trace.Step, since int) {
	if recorded == nil {
		step.After = r.overtakenBy(step, since)
		return
	}
	if recorded.After != 0 {
		step.After = r.order.of(recorded.After).step
		step.Millis = recorded.Millis
	}
	if given := r.order.of(recorded.N); given.step == 0 {
		given.at = time.Now()
		given.step = step.N
		close(given.done)
	}
}

// overtakenBy returns the last model step that was answered while step waited, or 0.
// The trace had since steps when its request came.
func (j *Journal) overtakenBy(step *trace.Step, since int) int {
	for _, other := range slices.Backward(j.log.Trace.Steps[since : step.N-1]) {
		if other.Model != nil {
			return other.N
		}
	}
	return 0
}
