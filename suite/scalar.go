package suite

import (
	"errors"
	"math"
	"net"
	"net/url"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// scalar reads one value from its text as written, whatever type YAML would
// give it. want says what parse accepts.
func scalar[T any](want string, describeAs func() schema, parse func(text string) (T, bool)) shape[T] {
	return shape[T]{func(r *reader, key string, n *yaml.Node) (zero T) {
		if n.Kind == yaml.ScalarNode && !isNull(n) {
			if value, ok := parse(n.Value); ok {
				return value
			}
		}
		r.errorf(n, "%s must be %s, not %s", key, want, describe(n))
		return zero
	}, describeAs}
}

func anyScalar() schema { return schema{"type": []string{"string", "number", "boolean"}} }

func aString() schema { return schema{"type": "string"} }

// text is not blank.
func text() shape[string] {
	return scalar("text", anyScalar, func(s string) (string, bool) { return s, strings.TrimSpace(s) != "" })
}

// anyText may be empty, and "null" is that word.
func anyText() shape[string] {
	return shape[string]{func(r *reader, key string, n *yaml.Node) string {
		if n.Kind != yaml.ScalarNode {
			r.errorf(n, `%s must be text, not %s; put quotes around it`, key, describe(n))
		}
		return n.Value
	}, func() schema { return schema{"type": []string{"string", "number", "boolean", "null"}} }}
}

func choice[T ~string](valid ...T) shape[T] {
	return shape[T]{func(r *reader, key string, n *yaml.Node) T {
		if n.Kind == yaml.ScalarNode && slices.Contains(valid, T(n.Value)) {
			return T(n.Value)
		}
		var words []string
		for _, word := range valid {
			words = append(words, string(word))
		}
		if n.Kind == yaml.ScalarNode && !isNull(n) {
			r.errorf(n, "unknown %s %s; use %s", key, quote(n.Value), oneOf(words))
		} else {
			r.errorf(n, "%s must be %s, not %s", key, oneOf(words), describe(n))
		}
		return ""
	}, func() schema { return schema{"enum": valid} }}
}

// toggle is a choice between two words.
func toggle(on, off string) shape[bool] {
	return then(choice(on, off), func(_ *reader, _ *yaml.Node, word string) bool { return word == on })
}

func boolean() shape[bool] {
	return scalar("true or false", func() schema { return schema{"type": "boolean"} }, func(s string) (value, ok bool) {
		i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(s))
		return i < 3, i >= 0
	})
}

func whole(least, most int) shape[int] {
	want := "a whole number from " + strconv.Itoa(least)
	if most < math.MaxInt32 {
		want += " to " + strconv.Itoa(most)
	}
	return scalar(want, func() schema { return schema{"type": "integer", "minimum": least, "maximum": most} }, func(s string) (int, bool) {
		n, err := strconv.Atoi(strings.ReplaceAll(s, "_", ""))
		return n, err == nil && least <= n && n <= most
	})
}

func count(least int) shape[int] { return whole(least, math.MaxInt32) }

func share() shape[float64] {
	return scalar("a number above 0 and up to 1, such as 0.8", func() schema {
		return schema{"type": "number", "exclusiveMinimum": 0, "maximum": 1}
	}, func(s string) (float64, bool) {
		f, err := strconv.ParseFloat(s, 64)
		return f, err == nil && f > 0 && f <= 1
	})
}

func duration() shape[time.Duration] {
	return scalar("a duration with a unit, such as 30s, 5m, 12h, 90d or 2w", func() schema {
		return schema{"type": "string", "pattern": `^([0-9.]+ ?(ms|s|m|h|d|w) ?)+$`}
	}, parseDuration)
}

// parseDuration adds days and weeks to Go's units. A number without a unit is refused.
func parseDuration(s string) (time.Duration, bool) {
	const day, century = 24 * time.Hour, 36525 * 24 * time.Hour
	units := map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}
	total := 0.0
	for s = strings.ReplaceAll(s, " ", ""); s != ""; {
		afterNumber := strings.TrimLeft(s, "0123456789.")
		rest := strings.TrimLeftFunc(afterNumber, unicode.IsLetter)
		n, err := strconv.ParseFloat(s[:len(s)-len(afterNumber)], 64)
		unit := units[afterNumber[:len(afterNumber)-len(rest)]]
		if err != nil || unit == 0 {
			return 0, false
		}
		total, s = total+n*float64(unit), rest
	}
	return time.Duration(total), total >= 1 && total <= float64(century)
}

func expression() shape[*regexp.Regexp] {
	return then(text(), func(r *reader, n *yaml.Node, source string) *regexp.Regexp {
		if re := r.regexps[source]; re != nil {
			return re
		}
		re, err := regexp.Compile(source)
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			r.errorf(n, "%s is not a regular expression: %s in %s; the syntax is RE2, without look-around or back-references", quote(source), bad.Code, quote(bad.Expr))
		}
		if r.regexps == nil {
			r.regexps = map[string]*regexp.Regexp{}
		}
		r.regexps[source] = re
		return re
	})
}

// filePath is returned clean and with slashes, whichever system it was written on.
func filePath() shape[string] {
	return then(scalar("a path", anyScalar, func(s string) (string, bool) { return s, s != "" }), func(r *reader, n *yaml.Node, s string) string {
		if strings.ContainsFunc(s, unicode.IsControl) {
			r.errorf(n, "the path %s holds a control character; write a path with backslashes in single quotes or none", quote(s))
		}
		return cleanPath(s)
	})
}

func cleanPath(s string) string {
	if share, ok := strings.CutPrefix(s, `\\`); ok {
		return "//" + cleanPath(share)
	}
	return path.Clean(strings.ReplaceAll(s, `\`, "/"))
}

func urlPath() shape[string] {
	return scalar("a path that starts with /", func() schema { return schema{"type": "string", "pattern": "^/"} }, func(s string) (string, bool) {
		return s, strings.HasPrefix(s, "/") && !strings.ContainsFunc(s, unicode.IsControl)
	})
}

func webAddress() shape[string] {
	return scalar("a URL that starts with http:// or https://", func() schema { return schema{"type": "string", "pattern": "^https?://"} }, func(s string) (string, bool) {
		u, err := url.Parse(s)
		return s, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	})
}

func hostPort() shape[string] {
	return scalar("host:port, such as localhost:5432", aString, func(s string) (string, bool) {
		host, port, err := net.SplitHostPort(s)
		return strings.ToLower(s), err == nil && host != "" && !strings.ContainsAny(host, "/ ") && validPort(port)
	})
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

func storeAddress() shape[string] {
	return scalar("a folder, file:///FOLDER or s3://BUCKET/PREFIX, without credentials", aString, func(s string) (string, bool) {
		if !strings.Contains(s, "://") {
			return cleanPath(s), s != ""
		}
		u, err := url.Parse(s)
		return s, err == nil && u.User == nil && (u.Scheme == "s3" && u.Host != "" || u.Scheme == "file" && u.Host == "" && u.Path != "")
	})
}
