package recording

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/intake"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// NamesSeveral reports whether the arguments of "record" may stand for more than one case.
func NamesSeveral(names []string) bool {
	return len(names) > 1 || slices.ContainsFunc(names, isGlob)
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[{") }

// Several records cases that exist again, each with its old input. With no
// names it takes all. It says first what will run, and asks if it can.
func (req Request) Several(ctx context.Context, names []string) error {
	listing := req.Listing
	listing.Failure = false
	if len(req.Input) > 0 || listing != (intake.Listing{}) {
		return errors.New("--input, --wrong, --note and --link are about one case; record that case by its name")
	}
	s, err := suite.Load(req.Manifest)
	if err != nil {
		return err
	}
	recordings, err := req.prepareSeveral(ctx, s, names)
	if err != nil {
		return err
	}
	req.announce(recordings)
	if err := req.confirm(ctx); err != nil {
		return err
	}
	var failed []string
	for _, r := range recordings {
		err := r.run(ctx)
		exit, hasCode := errors.AsType[*status.Error](err)
		switch {
		case err == nil:
		case hasCode && exit.Code == status.Undecided && ctx.Err() == nil: // it is about this run alone
			req.Console.Notef("%s: %v", r.name, err)
			failed = append(failed, r.name)
		default:
			return err
		}
	}
	req.Console.Printf("Recorded %d of %s.", len(recordings)-len(failed), report.Plural(len(recordings), "case"))
	if len(failed) == 0 {
		return nil
	}
	err = fmt.Errorf("the others keep their traces; to try them again, run %q",
		manifest.NextCommand(s.Path, "record", failed...))
	return &status.Error{Code: status.Undecided, Err: err}
}

// prepareSeveral prepares every case before any runs. A glob passes over the
// cases that should not simply run again; a case that is named is refused or taken.
func (req Request) prepareSeveral(ctx context.Context, s *suite.Suite, names []string) ([]*recording, error) {
	cases, err := s.Select(names)
	if err != nil {
		return nil, err
	}
	if err := suiterun.Fetch(ctx, req.Console, s, cases); err != nil {
		return nil, err
	}
	var recordings []*recording
	var errs []error
	passedOver := map[string][]string{}
	for _, c := range cases {
		old, err := s.Read(c, c.Trace)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if why := reasonToPassOver(c, old); why != "" && !slices.Contains(names, c.Name) {
			passedOver[why] = append(passedOver[why], c.Name)
			continue
		}
		r := &recording{Request: req, suite: s, name: c.Name, oldWrites: writes(&s.Rules, old)}
		if err := r.prepare(ctx); err != nil {
			errs = append(errs, err)
		}
		recordings = append(recordings, r)
	}
	for _, why := range slices.Sorted(maps.Keys(passedOver)) {
		req.Console.Notef("Passing over %s: %s.", why, report.Clip(strings.Join(passedOver[why], ", "), 300))
	}
	switch {
	case len(errs) > 0:
		return nil, fmt.Errorf("%w\nNothing was recorded", errs[0])
	case len(recordings) == 0:
		return nil, errors.New("no case is left to record; to record one of those, give its name")
	}
	return recordings, nil
}

// reasonToPassOver names the kind of case that runs again only if it is named, or returns "".
func reasonToPassOver(c *suite.Case, old *trace.Trace) string {
	// An accepted take keeps the origin of the trace that it replaces, and only an import has one.
	recordedHere := old.Source == "record" || (old.Source == "take" && old.Origin == "")
	switch {
	case c.Kind == suite.Failure:
		return "failures, which a new run would replace"
	case !recordedHere:
		return "imports, whose input is a real user's"
	case isRedacted(old.Input):
		return "cases whose input is redacted"
	}
	return ""
}

// writes lists the tools and requests by which a run changed the world, each once.
func writes(rules *trace.Rules, t *trace.Trace) []string {
	var list []string
	for _, d := range rules.Decisions(t) {
		if d.Effect == trace.EffectWrite && d.Kind != trace.KindReply && !slices.Contains(list, d.Tool) {
			list = append(list, d.Tool)
		}
	}
	return list
}

func (req Request) announce(recordings []*recording) {
	req.Console.Notef("%s will run for real, with the live model and the tools' side effects:",
		report.Plural(len(recordings), "case"))
	for _, r := range recordings {
		req.Console.Notef("  %s: %s", r.name, intake.Excerpt(strings.Join(r.Input, " / ")))
		if len(r.oldWrites) > 0 {
			req.Console.Notef("    last time it wrote with %s", strings.Join(r.oldWrites, ", "))
		}
	}
}

// confirm asks on a terminal. A script that names several cases has decided already.
func (req Request) confirm(ctx context.Context) error {
	if !req.Console.Interactive() {
		return nil
	}
	answer, err := req.Console.Ask(ctx, "Run them? y(es), n(o):")
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return errors.New("nothing was recorded")
	}
	return nil
}
