package report

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/retake/retake/runner/verdict"
)

// JUnit writes the result as one test suite, with a test for each case. A
// verdict that no case explains is a test of its own, so that the file is green
// only where the gate holds.
func JUnit(r *verdict.Result) ([]byte, error) {
	v := newView(r)
	v.limits = limits{chars: 240, lines: 20}
	v.sharing = nil // a reader sees one test at a time
	suite := junit.Testsuite{Name: oneLine(cmp.Or(r.Suite, "retake")), File: oneLine(r.Suite), Time: seconds(r.Millis)}
	if !r.Started.IsZero() {
		suite.SetTimestamp(r.Started.UTC())
	}
	for _, p := range []junit.Property{
		{Name: "verdict", Value: string(r.Verdict)},
		{Name: "network", Value: r.Network},
		{Name: "commit", Value: r.Commit},
		{Name: "base", Value: r.Base},
		{Name: "counts", Value: v.summary.Counts},
	} {
		if p.Value != "" {
			suite.AddProperty(p.Name, oneLine(p.Value))
		}
	}
	taken := map[string]int{}
	for i := range r.Cases {
		c := &r.Cases[i]
		test := junit.Testcase{
			Name:      unique(taken, oneLine(c.Name)),
			Classname: suite.Name + "." + oneLine(c.Kind),
			Time:      seconds(c.Millis),
		}
		detail := &junit.Result{
			Message: oneLine(Clip(cmp.Or(c.Reason, string(c.Outcome)), 1000)),
			Type:    string(c.Outcome),
			Data:    asText(block{line: v.heading(c), under: append(v.evidence(c), v.caseFacts(c)...)}),
		}
		switch {
		case c.Fails():
			test.Failure = detail
		case c.Outcome == verdict.Inconclusive:
			test.Error = detail
		case c.Outcome == verdict.Failing, !c.IsJudged():
			test.Skipped = detail
		default:
			test.SystemOut = &junit.Output{Data: detail.Data}
		}
		suite.AddTestcase(test)
	}
	if test, ok := wholeRun(v, suite); ok {
		test.Name = unique(taken, test.Name)
		suite.AddTestcase(test)
	}
	overview := append(v.headline(), v.facts())
	if title, items, diffs := v.suiteChanges(); items != nil {
		overview = append(overview, block{line: title, under: append(items, diffs...)})
	}
	suite.SystemOut = &junit.Output{Data: asText(slices.Concat(overview, v.cautions(), v.tools())...)}

	all := junit.Testsuites{Name: "Retake", Time: suite.Time}
	all.AddSuite(suite)
	all.Skipped = 0 // the schema has no such attribute on the root
	out := bytes.NewBufferString(xml.Header)
	if err := all.WriteXML(out); err != nil {
		return nil, fmt.Errorf("cannot write JUnit: %w", err)
	}
	return []byte(noCommands(out.String())), nil
}

// wholeRun returns the test for a verdict that the cases' tests do not show.
func wholeRun(v *view, suite junit.Testsuite) (test junit.Testcase, ok bool) {
	r := v.result
	test = junit.Testcase{Name: "(the run as a whole)", Classname: suite.Name + ".run", Time: seconds(0)}
	if r.Shard != nil {
		test.Name = fmt.Sprintf("(shard %d of %d as a whole)", r.Shard.Index, r.Shard.Count)
	}
	detail := &junit.Result{
		Message: oneLine(cmp.Or(r.Reason, v.summary.Headline)),
		Type:    string(r.Verdict),
		Data:    asText(v.headline()...),
	}
	switch {
	case r.Verdict == verdict.Fail && suite.Failures == 0:
		test.Failure = detail
	case r.Verdict == verdict.Undecided && (suite.Errors == 0 || r.Reason != ""):
		test.Error = detail
	default:
		return test, false
	}
	return test, true
}

// unique numbers a name that is taken, since some readers drop such a test.
func unique(taken map[string]int, name string) string {
	free := name
	for taken[free] > 0 {
		taken[name]++
		free = fmt.Sprintf("%s (%d)", name, taken[name])
	}
	taken[free]++
	return free
}

func seconds(millis int64) string { return fmt.Sprintf("%.3f", float64(max(0, millis))/1e3) }

func asText(blocks ...block) string {
	p := &printer{}
	p.section(blocks...)
	return strings.TrimSuffix(p.String(), "\n")
}
