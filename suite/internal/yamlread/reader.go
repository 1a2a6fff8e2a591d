// Package yamlread reads a manifest's YAML into typed values. It reports every
// fault with its position, and describes what it accepts as JSON Schema.
//
// A Reader parses the text and expands its aliases. A Shape then reads each node.
package yamlread

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
)

// A Reader collects what is wrong with one file.
type Reader struct {
	// Path names the file in errors.
	Path string

	problems []problem
	// expandedValues and expandedBytes count what Expand has produced.
	expandedValues, expandedBytes int
	// regexps holds each expression by its source, since aliases may repeat one many times.
	regexps map[string]*regexp.Regexp
}

type problem struct {
	line, column int
	text         string
}

// Errorf reports a fault at a node.
func (r *Reader) Errorf(at *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, problem{at.Line, at.Column, fmt.Sprintf(format, args...)})
}

// Unknown reports a word that is none of the valid ones: "unknown KIND WORD WHERE; use ...".
func (r *Reader) Unknown(n *yaml.Node, kind, where string, valid []string) {
	const mostAdvised = 1000 // advice on a file of nothing but errors would take long
	advice := ""
	if len(r.problems) < mostAdvised {
		advice = wording.DidYouMean(n.Value, valid) + "; use " + wording.OneOf(valid)
	}
	r.Errorf(n, "unknown %s %s%s%s", kind, wording.Quote(n.Value), where, advice)
}

// Problems returns how many faults were reported so far.
func (r *Reader) Problems() int { return len(r.problems) }

// Err returns the faults in the order of the file, one a line, or nil.
func (r *Reader) Err() error {
	const shown = 100
	slices.SortFunc(r.problems, func(a, b problem) int {
		return cmp.Or(a.line-b.line, a.column-b.column, strings.Compare(a.text, b.text))
	})
	r.problems = slices.Compact(r.problems) // a fault under an anchor is met once per alias
	var errs []error
	for _, p := range r.problems[:min(len(r.problems), shown)] {
		errs = append(errs, fmt.Errorf("%s:%d:%d: %s", r.Path, p.line, p.column, p.text))
	}
	if more := len(r.problems) - shown; more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more errors", r.Path, more))
	}
	return errors.Join(errs...)
}
