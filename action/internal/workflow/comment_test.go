package workflow

import (
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/runner/verdict"
)

func TestTheCommentOffersToAcceptOnlyWhatIsNew(t *testing.T) {
	st := &step{event: &github.Event{Run: github.Run{ID: 1}}, in: Inputs{Suite: "retake.yaml"}}
	for _, row := range []struct {
		why             string
		locked, offered bool
	}{
		{"a new fix", false, true},
		{"a fix that was accepted before", true, false},
	} {
		r := &verdict.Result{Cases: []verdict.Case{{Name: "denver", Kind: "failure", Outcome: verdict.Fixed, Locked: row.locked}}}
		r.Decide()
		if text := st.markdown(r, nil, github.CommentLimit); strings.Contains(text, "gh run download") != row.offered {
			t.Errorf("%s:\n%s", row.why, text)
		}
	}
}
