package workflow

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/pflag"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/suite"
)

const acceptVerb = "/retake accept"

// An acceptRequest is what a "/retake accept" comment asks for.
type acceptRequest struct {
	// commit is the start of the id of the commit that was reviewed.
	commit string
	// suite and label choose among several reports on the pull request. Either may be empty.
	suite, label string
	selection    suiterun.Selection
}

// acceptLine returns a comment's first line, and whether it starts with the verb.
func acceptLine(comment string) (line string, ok bool) {
	line, _, _ = strings.Cut(comment, "\n")
	line = strings.TrimSpace(line)
	return line, strings.HasPrefix(line+" ", acceptVerb+" ")
}

func parseAcceptRequest(line string) (acceptRequest, error) {
	var req acceptRequest
	var all bool
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVarP(&req.suite, "config", "c", "", "")
	flags.StringVar(&req.label, "label", "", "")
	flags.StringArrayVar(&req.selection.Like, "like", nil, "")
	flags.BoolVar(&all, "all", false, "")

	words, err := suite.SplitWords(line)
	if err != nil {
		return req, acceptUsage(errors.New("close each quote, and quote a name that holds any of | & ; < > ` $"))
	}
	if err := flags.Parse(words[len(strings.Fields(acceptVerb)):]); err != nil {
		return req, acceptUsage(err)
	}
	req.commit = strings.ToLower(flags.Arg(0))
	if !regexp.MustCompile(`^[0-9a-f]{7,64}$`).MatchString(req.commit) {
		return req, acceptUsage(errors.New("the commit that you reviewed comes first, as 7 or more digits of its id"))
	}
	req.selection.Names = flags.Args()[1:]
	if all != req.selection.IsAll() {
		return req, acceptUsage(errors.New("name the cases, or give --all, but not both"))
	}
	return req, nil
}

func acceptUsage(err error) error {
	return fmt.Errorf("%w; use: %s SHA [-c MANIFEST] [--label JOB] CASE... | --like CASE | --all", err, acceptVerb)
}

// A review is the report whose takes a comment accepts.
type review struct {
	github.Report
	offer
}

// choose finds the report on the commit head that the request means. If several
// fit, a flag that was left out stands for its default, as in the command that a report offers.
func (req acceptRequest) choose(reports []github.Report, head string) (review, error) {
	var fitting []review
	for _, r := range reports {
		o, ok := readOffer(r.Text)
		if !ok || r.Head != head {
			continue
		}
		sameSuite := manifest.ID(o.suite) == manifest.ID(req.suite)
		sameLabel := o.label == req.label
		if sameSuite && sameLabel {
			return review{r, o}, nil
		}
		if (sameSuite || req.suite == "") && (sameLabel || req.label == "") {
			fitting = append(fitting, review{r, o})
		}
	}
	switch len(fitting) {
	case 0:
		return review{}, fmt.Errorf("no such report on %.7s offers takes to accept; "+
			"wait for the gate to finish, and use the command in its comment", head)
	case 1:
		return fitting[0], nil
	}
	return review{}, fmt.Errorf("%d reports on %.7s offer takes; use the command in the one that you mean",
		len(fitting), head)
}
