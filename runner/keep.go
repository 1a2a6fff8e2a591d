package runner

import (
	"github.com/retake/retake/runner/internal/accept"
	"github.com/retake/retake/runner/verdict"
)

// keep saves the take that stands for a case, unless it only repeats its
// recording, and returns the digest of the file.
func (st *studio) keep(sc *scene, t *take) (digest string, err error) {
	repeatsFix := t.Case.Locked && t.Case.Outcome == verdict.Fixed && t.Case.Diff == nil
	decidesAsRecorded := t.Case.Outcome == verdict.Same || repeatsFix
	if decidesAsRecorded && t.LiveFrom == 0 {
		accept.Discard(st.scratch, sc.Name)
		return "", nil
	}
	return accept.Save(st.scratch, st.suite, sc.Case, t.Trace, t.session.Redactor)
}
