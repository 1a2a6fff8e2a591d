package pages

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A step is one thing that a page has the test do.
type step struct {
	verb string // that of a comment, or command, write or edit
	// subject is the rest of a comment's first line, a command, or a file's name.
	subject string
	// body is a comment's further lines, a command's output, or a file's text.
	body []string
	line int // the index of the step's first line in the page
	// bodyAt is the index of the first line of a command's output.
	bodyAt int
}

// text returns all that follows a comment's verb.
func (s step) text() string {
	return strings.TrimSpace(s.subject + "\n" + strings.Join(s.body, "\n"))
}

var (
	opening = regexp.MustCompile("^(```+)(\\w*)(?: title=\"(.+)\")?$")
	comment = regexp.MustCompile(`^<!-- test (\w+)(.*)$`)
)

// parse returns the steps of a page, in order.
func parse(lines []string) ([]step, error) {
	var steps []step
	skip := false
	for i := 0; i < len(lines); i++ {
		rest := lines[i:]
		length := 0
		if fence := opening.FindStringSubmatch(lines[i]); fence != nil {
			length = slices.Index(rest[1:], fence[1]) + 1
			if length == 0 {
				return nil, fmt.Errorf("line %d: the block is not closed", i+1)
			}
			if !skip {
				steps = append(steps, blockSteps(fence[2], fence[3], rest[1:length], i+1)...)
			}
			skip = false
		} else if comment.MatchString(lines[i]) {
			length = slices.IndexFunc(rest, func(line string) bool { return strings.HasSuffix(line, "-->") })
			if length < 0 {
				return nil, fmt.Errorf("line %d: the comment is not closed", i+1)
			}
			s := commentStep(rest[:length+1], i)
			if s.verb == "skip" {
				skip = true
			} else {
				steps = append(steps, s)
			}
		}
		i += length
	}
	return steps, nil
}

func commentStep(lines []string, at int) step {
	lines = slices.Clone(lines)
	last := len(lines) - 1
	lines[last] = strings.TrimSuffix(lines[last], "-->")
	head := comment.FindStringSubmatch(lines[0])
	return step{verb: head[1], subject: strings.TrimSpace(head[2]), body: lines[1:], line: at}
}

// blockSteps reads the inside of a fenced block, which starts at the page's line with index at.
func blockSteps(language, file string, lines []string, at int) []step {
	switch {
	case file != "" && language == "diff":
		return []step{{verb: "edit", subject: file, body: lines, line: at}}
	case file != "":
		return []step{{verb: "write", subject: file, body: lines, line: at}}
	case language != "console":
		return nil
	}
	var steps []step
	for i, line := range lines {
		command, isCommand := strings.CutPrefix(line, "$ ")
		if isCommand {
			steps = append(steps, step{verb: "command", subject: command, line: at + i, bodyAt: at + i + 1})
			continue
		}
		if len(steps) == 0 {
			continue
		}
		last := &steps[len(steps)-1]
		if strings.HasSuffix(last.subject, `\`) {
			last.subject += "\n" + line
			last.bodyAt++
		} else {
			last.body = append(last.body, line)
		}
	}
	return steps
}

// projects splits steps before each "project", and drops those ahead of the first.
func projects(steps []step) [][]step {
	var all [][]step
	for _, s := range steps {
		if s.verb == "project" {
			all = append(all, nil)
		}
		if len(all) > 0 {
			all[len(all)-1] = append(all[len(all)-1], s)
		}
	}
	return all
}

// sides returns the text that a diff block replaces, and what it puts there.
func sides(diff []string) (before, after string) {
	for _, line := range diff {
		text := line[min(1, len(line)):] + "\n"
		if !strings.HasPrefix(line, "+") {
			before += text
		}
		if !strings.HasPrefix(line, "-") {
			after += text
		}
	}
	return before, after
}
