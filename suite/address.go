package suite

import (
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
)

// filePathShape returns a path clean and with slashes, whichever system it was written on.
func filePathShape() yamlread.Shape[string] {
	written := yamlread.Scalar("a path", yamlread.TextSchema(), func(s string) (string, bool) { return s, s != "" })
	return yamlread.Then(written, func(r *yamlread.Reader, n *yaml.Node, s string) string {
		if hasControl(s) {
			r.Errorf(n, "the path %s holds a control character; write a path with backslashes in single quotes or none",
				wording.Quote(s))
		}
		return cleanPath(s)
	})
}

func hasControl(s string) bool { return strings.ContainsFunc(s, unicode.IsControl) }

func cleanPath(s string) string {
	if windowsShare, ok := strings.CutPrefix(s, `\\`); ok {
		return "//" + cleanPath(windowsShare)
	}
	return path.Clean(strings.ReplaceAll(s, `\`, "/"))
}

func urlPathShape() yamlread.Shape[string] {
	schema := yamlread.Schema{"type": "string", "pattern": "^/"}
	return yamlread.Scalar("a path that starts with /", schema, func(s string) (string, bool) {
		return s, strings.HasPrefix(s, "/") && !hasControl(s)
	})
}

func urlShape() yamlread.Shape[string] {
	schema := yamlread.Schema{"type": "string", "pattern": "^https?://"}
	return yamlread.Scalar("a URL that starts with http:// or https://", schema, func(s string) (string, bool) {
		u, err := url.Parse(s)
		return s, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	})
}

func hostPortShape() yamlread.Shape[string] {
	schema := yamlread.Schema{"type": "string"}
	return yamlread.Scalar("host:port, such as localhost:5432", schema, func(s string) (string, bool) {
		host, port, err := net.SplitHostPort(s)
		return strings.ToLower(s), err == nil && host != "" && !strings.ContainsAny(host, "/ ") && validPort(port)
	})
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

func storeShape() yamlread.Shape[string] {
	const want = "a folder, file:///FOLDER or s3://BUCKET/PREFIX, without credentials"
	return yamlread.Scalar(want, yamlread.Schema{"type": "string"}, func(s string) (string, bool) {
		if !strings.Contains(s, "://") {
			return cleanPath(s), s != ""
		}
		u, err := url.Parse(s)
		if err != nil || u.User != nil {
			return "", false
		}
		isBucket := u.Scheme == "s3" && u.Host != ""
		isFolder := u.Scheme == "file" && u.Host == "" && u.Path != ""
		return s, isBucket || isFolder
	})
}
