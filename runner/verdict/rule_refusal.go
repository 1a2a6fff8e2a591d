package verdict

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// refusalMisses finds a write that its service refused, and that the agent's tool now reports as a success. The
// requests of both sides are equal then, and the user is told of something that never happened.
func refusalMisses(j *judgement) []miss {
	var misses []miss
	for i := range j.new {
		new := &j.new[i]
		refusal := lastRefusal(j.newRequests[new.Step])
		if refusal == nil || new.Result == nil || !j.gates(trace.GateRefusal, new.Tool) {
			continue
		}
		old := j.recordedSender(refusal)
		if old == nil || old.Result == nil || !nowReportsSuccess(old, new, refusal.Result) {
			continue
		}
		topic := "refusal of " + old.Key
		misses = append(misses, miss{
			reason: fmt.Sprintf("the service refused %s (%s), and the tool now reports %s",
				describe(new), clip(refusal.Result.Text(), 80), cmp.Or(clip(new.Result.Text(), 80), "nothing")),
			advice: j.skipAdvice(trace.GateRefusal, new.Tool),
			ways:   []string{topic},
			topic:  topic,
			at:     new.Step,
			line:   j.lineOf(new),
		})
	}
	return misses
}

// leavesAWriteRefused reports whether the recording's last call of some write tool was refused.
func (j *judgement) leavesAWriteRefused() bool {
	wasRefused := map[string]bool{}
	for _, d := range j.old {
		if d.Kind == trace.KindCall && d.Effect == trace.EffectWrite {
			wasRefused[d.Tool] = d.Refused || lastRefusal(j.oldRequests[d.Step]) != nil
		}
	}
	return slices.Contains(slices.Collect(maps.Values(wasRefused)), true)
}

// lastRefusal returns the last of a call's writing requests that the service refused, and that did not succeed when it
// was sent again, or nil.
func lastRefusal(requests []*trace.Decision) *trace.Decision {
	for i, request := range slices.Backward(requests) {
		retried := func(later *trace.Decision) bool { return later.Tool == request.Tool && !isRefusal(later) }
		if isRefusal(request) && request.Result != nil && !slices.ContainsFunc(requests[i+1:], retried) {
			return request
		}
	}
	return nil
}

// isRefusal reports whether a service turned a request down, by its status or in its body. Slack, GraphQL and JSON-RPC
// answer a refusal with 200.
func isRefusal(request *trace.Decision) bool {
	if request.Refused || request.Result == nil {
		return request.Refused
	}
	body := gjson.Parse(request.Result.Text())
	// A service may repeat what it has stored, such as the record of a job that failed.
	own := func(name string) gjson.Result {
		if bytes.Contains(request.Args, []byte(`"`+name+`":`)) {
			return gjson.Result{}
		}
		return body.Get(name)
	}
	if !body.IsObject() || own("ok").Type == gjson.True || own("success").Type == gjson.True {
		return false
	}
	saysNo := own("ok").Type == gjson.False || own("success").Type == gjson.False
	hasError := own("error").Exists() && readsAsError(request.Result)
	// GraphQL also reports errors beside a partial result.
	hasOnlyErrors := own("errors").Get("0.message").Exists() && isBlank(body.Get("data"))
	return saysNo || hasError || hasOnlyErrors
}

// isBlank reports whether a value is absent, null, or holds nothing but nulls.
func isBlank(value gjson.Result) bool {
	for _, member := range value.ForEach {
		if member.Type != gjson.Null {
			return false
		}
	}
	return true
}

// recordedSender returns the recorded call that got the same refusal, or nil.
func (j *judgement) recordedSender(refusal *trace.Decision) *trace.Decision {
	for i := range j.old {
		had := lastRefusal(j.oldRequests[j.old[i].Step])
		if had != nil && (had.Key == refusal.Key || j.sameButForNoise(had, refusal)) {
			return &j.old[i]
		}
	}
	return nil
}

// nowReportsSuccess compares what a tool made of one refusal in the recording, and in the take.
func nowReportsSuccess(old, new *trace.Decision, refusal *trace.Result) bool {
	if new.Result.From != trace.FromTool || tellsOfFailure(new, refusal) {
		return false
	}
	newClaim := successWords().MatchString(new.Result.Text()) && !successWords().MatchString(old.Result.Text())
	return tellsOfFailure(old, refusal) || newClaim
}

// tellsOfFailure reports whether a call's result would let a model know that it failed: by a mark, by its words, or by
// repeating what the service said.
func tellsOfFailure(call *trace.Decision, refusal *trace.Result) bool {
	text := call.Result.Text()
	saysSo := failureWords().MatchString(noFailures().ReplaceAllString(text, ""))
	if call.Refused || readsAsError(call.Result) || saysSo {
		return true
	}
	const shortestTelling = 8
	repeats := func(said string) bool {
		isOwnArgument := bytes.Contains(call.Args, []byte(said))
		return len(said) >= shortestTelling && !isOwnArgument && strings.Contains(text, said)
	}
	found := repeats(refusal.Text())
	if body := trace.JSON(refusal.Text()); trace.Valid(body) == nil {
		trace.MapStrings(body, func(said string) string {
			found = found || repeats(said)
			return said
		})
	}
	return found
}

var (
	// noFailures matches a field such as "failed": 0, which tells of none.
	noFailures = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\w*(?:fail|error)\w*["']?\s*[:=]\s*(?:0\b|false|null|none|\[\]|\{\}|"")`)
	})
	failureWords = sync.OnceValue(func() *regexp.Regexp {
		const english = `\b(?:error|fail|declin|refus|reject|denied|unable|cannot|can't|` +
			`could not|couldn't|did not|not (?:been|be|found|possible|allowed)|invalid|unavailable|unsuccessful|sorry)`
		const others = `fehl|abgelehnt|nicht|erreur|échec|échou|impossible|fall[oó]|rechaz|no se pudo|errore|rifiut|` +
			`falh|recus|mislukt|ошибк|失败|错误|失敗|エラー|실패`
		const marks = `\b(?:ok|success)\W{1,4}false|\b(?:http|status|code)\W{0,8}[45]\d\d\b`
		return regexp.MustCompile(`(?i)` + english + `|` + others + `|` + marks)
	})
	successWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:ok|success\w*|done|completed?|confirmed)\b`)
	})
)
