package live

import "github.com/retake/retake/runner/verdict"

// Rewind starts the take again. Each question that has been answered gets the same answer, at no cost, even if
// answers are not read from the saved ones or could not be saved.
func (a *Asker) Rewind() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.repeats = nil
}

func (a *Asker) remember(slot Slot, answer Answer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.answered == nil {
		a.answered = map[Slot]Answer{}
	}
	answer.Cost = verdict.Cost{}
	a.answered[slot] = answer
}

func (a *Asker) recall(slot Slot) (Answer, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer, ok := a.answered[slot]
	return answer, ok
}
