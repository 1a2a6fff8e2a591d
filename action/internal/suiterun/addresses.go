package suiterun

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/git"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Reviewed finds the commit that the change under test starts from. A key is sent
// to an address in the manifest only if that commit's manifest has it too.
type Reviewed func(context.Context) (commit string, err error)

// ReviewedAt returns nil for an empty ref: with no change under test, the manifest is the user's own.
func ReviewedAt(ref string) Reviewed {
	if ref == "" {
		return nil
	}
	return func(context.Context) (string, error) { return ref, nil }
}

// GuardKeys keeps keys from the addresses that only the change put into the
// manifest. It takes such a provider out of o, and returns a warning for it.
// Such a store is an error, since the run cannot do without its traces.
func GuardKeys(
	ctx context.Context, console *term.Console, s *suite.Suite, o *runner.Options, reviewed Reviewed,
) (warnings []string, err error) {
	if reviewed == nil {
		return nil, nil
	}
	before := sync.OnceValue(func() map[string]any {
		return manifestAt(ctx, git.Repo{Dir: s.Dir, Env: o.GitEnviron}, s, reviewed)
	})
	isReviewed := func(key, address string) bool {
		old, _ := before()[key].(string)
		return strings.TrimSpace(old) == address
	}
	for _, provider := range wire.Providers() {
		key := provider.Name + "_base_url"
		upstream := o.Upstreams[provider.Name]
		written, _ := s.Settings[key].(string)
		variables := append([]string{"RETAKE_" + strings.ToUpper(key)}, provider.URLVars...)
		fromManifest := written != "" && strings.TrimSpace(written) == upstream.URL && !anySet(console, variables)
		hasCredentials := upstream.Key != "" || provider.Cloud() // a cloud's are looked for on demand
		if !fromManifest || !hasCredentials || isReviewed(key, upstream.URL) {
			continue
		}
		delete(o.Upstreams, provider.Name)
		warnings = append(warnings, fmt.Sprintf(
			"The manifest's %s is not known to be the base's, so no key was sent there. "+
				"If it is right, set %s for the run.", key, variables[0]))
	}
	endpoint := signedEndpoint(s.Store)
	if endpoint == "" || endpoint == console.Getenv("AWS_ENDPOINT_URL") {
		return warnings, nil
	}
	if old, _ := before()["store"].(string); signedEndpoint(old) != endpoint {
		return nil, errors.New(s.Path + ": the store's endpoint is not known to be the base's, " +
			"so no credentials were sent there; if it is right, set AWS_ENDPOINT_URL to it for the run")
	}
	return warnings, nil
}

func anySet(console *term.Console, variables []string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return console.Getenv(name) != "" })
}

// signedEndpoint returns the service of its own that a store's address names, if requests to it are signed.
func signedEndpoint(store string) string {
	address, err := url.Parse(store)
	if err != nil || address.Query().Get("anonymous") == "true" {
		return ""
	}
	return address.Query().Get("endpoint")
}

// manifestAt returns the top-level keys of the manifest in the reviewed commit, or nil if it cannot be read.
func manifestAt(ctx context.Context, repo git.Repo, s *suite.Suite, reviewed Reviewed) map[string]any {
	commit, err := reviewed(ctx)
	if err != nil || commit == "" {
		return nil
	}
	text, err := repo.Run(ctx, "cat-file", "blob", "--end-of-options", commit+":./"+filepath.Base(s.Path))
	if err != nil {
		return nil
	}
	var keys map[string]any
	if err := yaml.NewDecoder(trace.TextReader(strings.NewReader(text))).Decode(&keys); err != nil {
		return nil
	}
	return keys
}
