package action

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedBlock  = regexp.MustCompile("(?ms)^[ >]*```.*?^[ >]*```")
	htmlComment  = regexp.MustCompile(`(?s)<!--.*?-->`)
	codeSpan     = regexp.MustCompile("`[^`]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// pageText returns a page without its fenced blocks and comments.
func pageText(files fs.FS, page string) (string, error) {
	data, err := fs.ReadFile(files, page)
	return htmlComment.ReplaceAllString(fencedBlock.ReplaceAllString(string(data), ""), ""), err
}

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(text string) []string {
	var anchors []string
	seen := map[string]int{}
	for _, heading := range headingLine.FindAllStringSubmatch(text, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(strings.TrimSpace(heading[1])), "")
		anchor := strings.ReplaceAll(words, " ", "-")
		repeats := seen[anchor]
		seen[anchor]++
		if repeats > 0 {
			anchor = fmt.Sprintf("%s-%d", anchor, repeats)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// brokenLinks returns the links of a page that lead to no file, or to no heading in it.
func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	text, err := pageText(files, page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range markdownLink.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		link := match[1]
		if !strings.Contains(link, "://") && !resolves(files, page, link) {
			broken = append(broken, link)
		}
	}
	return broken
}

func resolves(files fs.FS, page, link string) bool {
	file, anchor, hasAnchor := strings.Cut(link, "#")
	target := page
	if file != "" {
		target = path.Join(path.Dir(page), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(files, target)
		return err == nil
	}
	text, err := pageText(files, target)
	return err == nil && slices.Contains(anchorsOf(text), anchor)
}

func TestEveryLinkInTheDocsResolves(t *testing.T) {
	repository := os.DirFS("..")
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/README.md"} {
		pages, err := fs.Glob(repository, pattern)
		if err != nil || len(pages) == 0 {
			t.Fatalf("%s matches no page: %v", pattern, err)
		}
		for _, page := range pages {
			for _, link := range brokenLinks(t, repository, page) {
				t.Errorf("%s links to %s, which does not exist", page, link)
			}
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	const page = "# Top\n[a](#top) [b](b.md#run---json) [c](b.md#top) [d](c.md) [e](b.md#comment) `[f](code.md)`"
	files := fstest.MapFS{
		"docs/a.md": {Data: []byte(page)},
		"docs/b.md": {Data: []byte("## `run --json`\n```sh\n# comment\n```\n")},
	}
	want := []string{"b.md#top", "c.md", "b.md#comment"}
	if got := brokenLinks(t, files, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
