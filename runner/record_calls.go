package runner

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/retake/retake/suite/trace"
)

// failedResult matches how shells and tools commonly report a failure in a result's text.
var failedResult = sync.OnceValue(func() *regexp.Regexp {
	const status = `(?:exit(?:ed)?(?: with)?[ _]?(?:code|status)?|return_?code)["':= >]{1,3}-?[1-9]`
	return regexp.MustCompile(`(?i)^\W*error\b|\b` + status)
})

// everyCallFailed warns of a baseline that shows an agent whose tools do not work. It would hold for any change.
func everyCallFailed(rules *trace.Rules, t *trace.Trace) []string {
	calls := 0
	for _, step := range t.Steps {
		if step.Call == nil || step.Call.Result == nil {
			continue
		}
		if result := step.Call.Result; !rules.Refused(result) && !failedResult().MatchString(result.Text()) {
			return nil
		}
		calls++
	}
	if calls == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Every tool call of this run failed (%d of %[1]d), so as a baseline it guards little. "+
		`See why with "retake show", and record it again once the tools work.`, calls)}
}
