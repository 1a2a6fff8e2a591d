package report

import (
	"html/template"
	"strings"
)

// htmlBlocks lays blocks out. All of their text passes through escape.
func htmlBlocks(blocks []block) template.HTML {
	var out strings.Builder
	writeBlocks(&out, blocks)
	return template.HTML(out.String())
}

func escape(text string) string { return template.HTMLEscapeString(oneLine(text)) }

// blockTags are the tags before a block, after its line, and after all that it holds.
type blockTags struct{ start, afterLine, end string }

func tagsOf(blocks []block, i int) blockTags {
	switch b := blocks[i]; {
	case b.bullet:
		tags := blockTags{start: "<li>", afterLine: "</li>"}
		if i == 0 || !blocks[i-1].bullet {
			tags.start = "<ul><li>"
		}
		if i == len(blocks)-1 || !blocks[i+1].bullet {
			tags.end = "</ul>"
		}
		return tags
	case b.folded:
		return blockTags{"<details><summary>", "</summary>", "</details>"}
	case b.rows != nil || b.under != nil:
		return blockTags{"<details open><summary>", "</summary>", "</details>"}
	}
	return blockTags{start: "<p>", afterLine: "</p>"}
}

func writeBlocks(out *strings.Builder, blocks []block) {
	for i, b := range blocks {
		tags := tagsOf(blocks, i)
		out.WriteString(tags.start)
		for _, w := range b.line {
			switch w.style {
			case styleLiteral, styleProse:
				out.WriteString(escape(w.text))
			case styleCode:
				out.WriteString("<code>" + escape(w.text) + "</code>")
			default:
				out.WriteString(`<b class="` + styleClass[w.style] + `">` + escape(w.text) + "</b>")
			}
		}
		out.WriteString(tags.afterLine)
		writeRows(out, b.rows)
		writeBlocks(out, b.under)
		out.WriteString(tags.end + "\n")
	}
}

var rowClass = map[byte]string{'-': "removed", '+': "added", '@': "skip", ' ': "same", 0: "output"}

func writeRows(out *strings.Builder, rows []row) {
	if rows == nil {
		return
	}
	out.WriteString(`<div class="rows">`)
	for _, r := range rows {
		out.WriteString(`<div class="` + rowClass[r.mark] + `">` + r.format(func(text string, differs bool) string {
			if differs {
				return "<mark>" + escape(text) + "</mark>"
			}
			return escape(text)
		}) + "</div>")
	}
	out.WriteString("</div>")
}
