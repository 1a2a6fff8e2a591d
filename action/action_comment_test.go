package action

import (
	"testing"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/runner/verdict"
)

func TestTheCommentOffersToAcceptOnlyWhatIsNew(t *testing.T) {
	st := &step{event: &github.Event{Run: github.Run{ID: 1}}, in: stepInputs{suite: "retake.yaml"}}
	for _, row := range []struct {
		why    string
		locked bool
		want   string
	}{
		{"a new fix", false, "gh run download"},
		{"a fix that was accepted before", true, "!gh run download"},
	} {
		r := &verdict.Result{Cases: []verdict.Case{{Name: "denver", Kind: "failure", Outcome: verdict.Fixed, Locked: row.locked}}}
		r.Decide()
		wantText(t, row.why, st.markdown(r, github.CommentLimit), row.want)
	}
}
