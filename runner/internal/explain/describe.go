package explain

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/promptsource"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// describe turns a part into what a report shows, with the file and line in which it is written, if they are found.
func describe(ctx context.Context, s *suite.Suite, p Part) verdict.Part {
	part := verdict.Part{
		Kind: p.Kind,
		Name: p.Name,
		Old:  strings.TrimRight(p.Old, "\r\n"),
		New:  strings.TrimRight(p.New, "\r\n"),
	}
	for _, clue := range p.clues() {
		firstLine, _, _ := strings.Cut(strings.TrimSpace(clue), "\n")
		if firstLine == "" {
			continue
		}
		at := promptsource.Text(ctx, s, firstLine)
		part.File = at.File
		part.Line = at.Number
		if part.File != "" {
			break
		}
	}
	return part
}

// clues returns texts that the source is likely to hold where the part is written, the best first.
func (p Part) clues() []string {
	switch {
	case p.Kind == Param:
		return []string{p.Name}
	case p.Kind == Tool:
		var clues []string
		for _, field := range diff.Fields(trace.JSON(p.Old), trace.JSON(p.New)) {
			clues = append(clues, gjson.ParseBytes(field.New).Str)
		}
		return append(clues, p.Name)
	case p.New == "":
		return []string{p.Near}
	}
	return []string{p.New}
}
