package runner

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/bisect"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// locate adds the file and line in which a part's text is written, if it is found.
func (st *studio) locate(ctx context.Context, p bisect.Part) verdict.Part {
	part := verdict.Part{Kind: p.Kind, Name: p.Name, Old: strings.TrimRight(p.Old, "\r\n"), New: strings.TrimRight(p.New, "\r\n")}
	sought := []string{part.New}
	switch {
	case p.Kind == bisect.Param:
		sought = []string{p.Name}
	case p.Kind == bisect.Tool:
		sought = nil
		for _, field := range diff.Fields(trace.JSON(p.Old), trace.JSON(p.New)) {
			sought = append(sought, gjson.ParseBytes(field.New).Str)
		}
		sought = append(sought, p.Name)
	case p.New == "":
		sought = []string{p.Near}
	}
	for _, text := range sought {
		if text, _, _ = strings.Cut(strings.TrimSpace(text), "\n"); text != "" && part.File == "" {
			part.File, part.Line = st.search(ctx, text)
		}
	}
	return part
}

// search finds text in the prompt's file, else below the manifest, else anywhere
// in the repository. It returns a path from the manifest. Traces and saved
// answers only echo what is written elsewhere.
func (st *studio) search(ctx context.Context, text string) (file string, line int) {
	if prompt := st.suite.Agent.Prompt; prompt != "" {
		data, _ := trace.ReadText(st.suite.Abs(prompt), maxPromptFile)
		if before, _, ok := strings.Cut(string(data), text); ok {
			return prompt, 1 + strings.Count(before, "\n")
		}
	}
	for _, where := range [][2]string{{"--untracked", "."}, {"--untracked", ":/"}, {"--no-index", "."}} {
		args := []string{"grep", where[0], "--exclude-standard", "--no-color", "-InzF", "-e", text, "--", where[1], ":(exclude)*.jsonl"}
		if answers := st.suite.Answers; answers != "" && filepath.IsLocal(answers) {
			args = append(args, ":(exclude)"+answers)
		}
		found, _ := git(ctx, st.suite.Dir, args...)
		if fields := strings.SplitN(found, "\x00", 3); len(fields) == 3 {
			line, _ = strconv.Atoi(fields[1])
			return fields[0], line
		}
	}
	return "", 0
}
