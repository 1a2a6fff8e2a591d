// Package promptsource finds the file and line in which a text of the agent's instructions is written.
package promptsource

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
	"github.com/retake/retake/suite/trace"
)

// maxPromptFile is the size in bytes of the largest prompt that is searched.
const maxPromptFile = 16 << 20

// searchScopes are the places that git searches, in order.
var searchScopes = []struct{ flag, pathspec string }{
	{"--untracked", "."},  // below the manifest
	{"--untracked", ":/"}, // the whole repository
	{"--no-index", "."},   // below a manifest that is in no repository
}

// A Line is a line of a file, by its path from the manifest.
type Line struct {
	File   string
	Number int
	text   string
}

// Text looks in the prompt's file, and then in the search scopes. The line has no file if the text was not found.
func Text(ctx context.Context, s *suite.Suite, text string) Line {
	found := firstInEachFile(promptLines(s), []string{text})
	if len(found) == 0 {
		found = grep(ctx, s, []string{text})
	}
	if len(found) == 0 {
		return Line{}
	}
	return found[0]
}

// Rules returns where each rule is written. A line has no file if the
// rule was not found. If several files hold a rule, the one with the most rules wins.
func Rules(ctx context.Context, s *suite.Suite, rules []string) []Line {
	var all []string
	for _, rule := range rules {
		all = append(all, ruleClues(rule)...)
	}
	lines := searchSource(ctx, s, all)
	candidates := make([][]Line, len(rules))
	rulesIn := map[string]int{}
	for i, rule := range rules {
		candidates[i] = firstInEachFile(lines, ruleClues(rule))
		for _, line := range candidates[i] {
			rulesIn[line.File]++
		}
	}
	found := make([]Line, len(rules))
	for i, lines := range candidates {
		if len(lines) > 0 {
			found[i] = slices.MinFunc(lines, func(a, b Line) int {
				return cmp.Or(rulesIn[b.File]-rulesIn[a.File], len(a.File)-len(b.File))
			})
		}
	}
	return found
}

// ruleClues returns texts that the source may hold where a rule is written, the
// best first. Code may join a rule from pieces, or fill a value into it.
func ruleClues(rule string) []string {
	const piece = 24
	line, _, _ := strings.Cut(rule, "\n")
	letters := []rune(strings.TrimSpace(line))
	if len(letters) <= piece {
		return []string{string(letters)}
	}
	return []string{string(letters), string(letters[:piece]), string(letters[len(letters)-piece:])}
}

// firstInEachFile returns, for the best clue that any line holds, the first such line of each file.
func firstInEachFile(lines []Line, clues []string) []Line {
	for _, clue := range clues {
		lacksClue := func(l Line) bool { return !strings.Contains(l.text, clue) }
		holders := slices.DeleteFunc(slices.Clone(lines), lacksClue)
		if len(holders) > 0 {
			return slices.CompactFunc(holders, func(a, b Line) bool { return a.File == b.File })
		}
	}
	return nil
}

// searchSource returns the lines of a prompt's file, or else the lines that hold
// any of the clues in the first search scope that has some.
func searchSource(ctx context.Context, s *suite.Suite, clues []string) []Line {
	lines := promptLines(s)
	if len(lines) > 0 {
		return lines
	}
	for some := range slices.Chunk(clues, 100) { // a command line is bounded
		lines = append(lines, grep(ctx, s, some)...)
	}
	return lines
}

// promptLines returns the lines of the agent's prompt file, if it has one.
func promptLines(s *suite.Suite) []Line {
	if s.Agent.Prompt == "" {
		return nil
	}
	data, _ := trace.ReadText(s.Abs(s.Agent.Prompt), maxPromptFile) // the takes have read it already
	var lines []Line
	for text := range strings.Lines(string(data)) {
		lines = append(lines, Line{s.Agent.Prompt, len(lines) + 1, text})
	}
	return lines
}

// grep returns the lines that hold any of the texts, in the first search scope that
// has some. It passes over traces and saved answers, which only echo what is written elsewhere.
func grep(ctx context.Context, s *suite.Suite, texts []string) []Line {
	excluded := []string{":(exclude)*.jsonl"}
	if filepath.IsLocal(s.Answers) {
		excluded = append(excluded, ":(exclude)"+s.Answers)
	}
	var patterns []string
	for _, text := range texts {
		patterns = append(patterns, "-e", text)
	}
	for _, scope := range searchScopes {
		options := []string{"grep", scope.flag, "--exclude-standard", "--no-color", "-InzF"}
		args := slices.Concat(options, patterns, []string{"--", scope.pathspec}, excluded)
		found, _ := git.Repo{Dir: s.Dir}.Run(ctx, args...) // a scope that cannot be searched holds nothing
		var lines []Line
		for line := range strings.Lines(found) {
			if fields := strings.SplitN(line, "\x00", 3); len(fields) == 3 {
				number, _ := strconv.Atoi(fields[1])
				lines = append(lines, Line{fields[0], number, fields[2]})
			}
		}
		if len(lines) > 0 {
			return lines
		}
	}
	return nil
}
