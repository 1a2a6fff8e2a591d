package mcp

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/retake/retake/runner/internal/tape"
)

var (
	secretFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(-H$|-.*(key|token|secret|passw|auth|bearer|header|credential))`)
	})
	versioned = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.+?)(@(latest|next|[v^~]?\d[\w.+-]*)|==\d[\w.+-]*)$`)
	})
	absolute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(/|~/|[A-Za-z]:/)`) })
)

// serverName is a command line without what differs between machines and
// releases, and without what may be a secret.
func serverName(argv []string) string {
	var words []string
	for i, arg := range argv {
		arg = versioned().ReplaceAllString(strings.ReplaceAll(arg, `\`, "/"), "$1")
		switch {
		case i == 0:
			words = append(words, programName(arg))
		case !isSecretValue(argv[i-1], arg):
			words = append(words, portable(arg))
		}
	}
	return strings.Join(words, " ")
}

func programName(program string) string {
	name := strings.TrimSuffix(strings.TrimSuffix(path.Base(program), ".exe"), ".cmd")
	if strings.HasPrefix(name, "python") {
		return strings.TrimRight(name, "0123456789.")
	}
	return name
}

// isSecretValue reports whether arg is the value of the flag before it, and that flag names a secret.
func isSecretValue(before, arg string) bool {
	return secretFlag().MatchString(before) && !strings.Contains(before, "=") && !strings.HasPrefix(arg, "-")
}

// portable drops from an argument its folder, its URL's query and credentials, or the value that it assigns.
func portable(arg string) string {
	if absolute().MatchString(arg) {
		return tape.Elided + strings.Join(strings.Fields(path.Base(arg)), "_")
	}
	if address, err := url.Parse(arg); err == nil && address.Host != "" {
		return address.Scheme + "://" + address.Host + address.Path
	}
	name, _, _ := strings.Cut(arg, "=")
	return name
}
