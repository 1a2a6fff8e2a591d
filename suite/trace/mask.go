package trace

import (
	"regexp"
	"slices"
	"strings"
)

// masksIn returns the masks for a request that was sent inside the call cause, or nil.
func (r *Rules) masksIn(h *HTTP, cause *Call) []*regexp.Regexp {
	if cause == nil {
		return r.Service(h).Masks
	}
	return slices.Concat(r.Service(h).Masks, r.Tool(cause.Tool).Masks)
}

// masked returns a text with "*" for what the masks find in its lines: the first group, else the whole match.
func masked(text string, masks []*regexp.Regexp) string {
	if len(masks) == 0 {
		return text
	}
	lines := strings.Split(text, "\n")
	for i := range lines {
		for _, mask := range masks {
			lines[i] = pattern{re: mask, with: func(string) string { return "*" }, inPlaceholders: true}.apply(lines[i])
		}
	}
	return strings.Join(lines, "\n")
}

// maskedStrings is masked for each string of a value.
func maskedStrings(raw JSON, masks []*regexp.Regexp) JSON {
	if len(masks) == 0 {
		return raw
	}
	return MapStrings(raw, func(text string) string { return masked(text, masks) })
}

// maskedPath is masked for the path in the name of a request.
func maskedPath(name string, masks []*regexp.Regexp) string {
	if len(masks) == 0 {
		return name
	}
	host := 0
	if scheme := strings.Index(name, "://"); scheme >= 0 {
		host = scheme + len("://")
	}
	path := host + max(strings.IndexByte(name[host:], '/'), 0)
	return name[:path] + masked(name[path:], masks)
}
