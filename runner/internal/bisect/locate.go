package bisect

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// maxPromptFile is the size in bytes of the largest prompt that is searched.
const maxPromptFile = 16 << 20

// locate describes a part for a report, with the file and line in which it is written, if they are found.
func locate(ctx context.Context, s *suite.Suite, p Part) verdict.Part {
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
		part.File, part.Line = findText(ctx, s, firstLine)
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

// searchScopes are the places that git searches, in order.
var searchScopes = []struct{ flag, pathspec string }{
	{"--untracked", "."},  // below the manifest
	{"--untracked", ":/"}, // the whole repository
	{"--no-index", "."},   // below a manifest that is in no repository
}

// findText looks in the prompt's file, and then in the search scopes. It returns a path from the manifest.
func findText(ctx context.Context, s *suite.Suite, text string) (file string, line int) {
	found := firstInEachFile(promptLines(s), []string{text})
	if len(found) == 0 {
		found = grep(ctx, s, []string{text})
	}
	if len(found) == 0 {
		return "", 0
	}
	return found[0].file, found[0].number
}
