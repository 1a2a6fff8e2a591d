package verdict

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// MaxResult is the size in bytes of the largest result that Parse reads.
const MaxResult = 256 << 20

// Empty objects take far more room in memory than in a file.
const (
	maxCases   = 100_000
	maxObjects = 5_000_000
)

const notResult = `not a Retake result; "retake run --json FILE" writes one`

// Parse reads a result's JSON form, which may come from anyone. It refuses one
// that is malformed, or whose verdict is milder than its cases allow. Its text
// is still the writer's own: treat it as text.
func Parse(data []byte) (*Result, error) {
	if len(data) > MaxResult || bytes.Count(data, []byte("{")) > maxObjects {
		return nil, fmt.Errorf("the result is larger than the limit of %d MiB or %d objects", MaxResult>>20, maxObjects)
	}
	data, err := io.ReadAll(trace.TextReader(bytes.NewReader(data)))
	if err != nil {
		return nil, fmt.Errorf("%w: the file is %s", err, notResult)
	}
	if err := trace.Valid(data); err != nil {
		return nil, fmt.Errorf(`%w: the file is cut short or is %s`, err, notResult)
	}
	switch version := gjson.GetBytes(data, "version"); {
	case version.Num > Version:
		return nil, fmt.Errorf("the result has version %.20s, and this Retake reads up to %d; upgrade Retake",
			version.Raw, Version)
	case version.Num < 1 || !gjson.GetBytes(data, "verdict").Exists():
		return nil, errors.New(notResult)
	case gjson.GetBytes(data, "cases.#").Int() > maxCases:
		return nil, fmt.Errorf("the result has more than the limit of %d cases", maxCases)
	}
	r := &Result{}
	err = json.Unmarshal(data, r)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%q cannot be a JSON %.40s", bad.Field, bad.Value)
	}
	if err == nil {
		err = r.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the result is damaged: %w; run the suite again", err)
	}
	r.stateJudged()
	return r, nil
}

func oneOf[T ~string](what string, value T, valid ...T) error {
	if slices.Contains(valid, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %.40q", what, value)
}

func (r *Result) validate() error {
	mildestFirst := []Verdict{Pass, Undecided, Fail}
	err := cmp.Or(oneOf("verdict", r.Verdict, mildestFirst...), oneOf("network", r.Network, networks...))
	if err != nil {
		return err
	}
	if s := r.Shard; s != nil && (s.Index < 1 || s.Index > s.Count) {
		return fmt.Errorf("there is no shard %d/%d", s.Index, s.Count)
	}
	for i := range r.Cases {
		if err := r.Cases[i].validate(); err != nil {
			return fmt.Errorf("case %.80q: %w", r.Cases[i].Name, err)
		}
	}
	for _, change := range r.SuiteChanges {
		if err := validateLines(change.Diff); err != nil {
			return err
		}
	}
	decided := *r
	decided.Cases = slices.Clone(r.Cases)
	decided.Decide()
	if slices.Index(mildestFirst, r.Verdict) < slices.Index(mildestFirst, decided.Verdict) {
		return fmt.Errorf("its verdict is %q, but its cases give %q", r.Verdict, decided.Verdict)
	}
	return nil
}

func (c *Case) validate() error {
	err := cmp.Or(
		oneOf("kind", c.Kind, "baseline", "failure"),
		oneOf("outcome", c.Outcome, Same, Changed, Regressed, Fixed, Failing, Inconclusive),
		c.Takes.validate(), c.BaseTakes.validate(), c.Paired.validate(), validateLines(c.Diff),
	)
	if err != nil {
		return err
	}
	for _, n := range append(slices.Clone(c.Gating), c.Divergence) {
		if n < 0 {
			return fmt.Errorf("its diff has no line %d", n)
		}
	}
	cost := c.Cost
	counts := []int64{c.Millis}
	for _, n := range []int{c.Line, cost.Requests, cost.Saved, cost.Tokens.Input, cost.Tokens.Output,
		cost.Take.Requests, cost.Take.Tokens, cost.Recording.Requests, cost.Recording.Tokens} {
		counts = append(counts, int64(n))
	}
	for _, use := range c.Tools {
		counts = append(counts, int64(use.Calls))
	}
	const maxCount = 1 << 40 // so that no sum overflows
	if slices.Min(counts) < 0 || slices.Max(counts) > maxCount {
		return errors.New("a count is out of range")
	}
	return nil
}

func (t *Tally) validate() error {
	const maxTakes = 100_000
	if t != nil && (t.Held < 0 || t.Held > t.Of || t.Of > maxTakes) {
		return fmt.Errorf("%d of %d takes cannot have passed", t.Held, t.Of)
	}
	return nil
}

func validateLines(lines []diff.Line) error {
	for i, line := range lines {
		if err := oneOf("op", line.Op, diff.Same, diff.Changed, diff.Added, diff.Removed); err != nil {
			return err
		}
		needsOld := line.Op != diff.Added
		needsNew := line.Op != diff.Removed
		if needsOld != (line.Old != nil) || needsNew != (line.New != nil) {
			return fmt.Errorf("line %d of a diff does not have the sides that %q needs", i+1, line.Op)
		}
	}
	return nil
}
