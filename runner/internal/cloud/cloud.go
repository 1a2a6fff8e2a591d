// Package cloud holds Retake's own credentials for Amazon Bedrock and Vertex AI,
// and the dummies that an agent gets in their place.
package cloud

import (
	"errors"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/oauth2/google"

	"github.com/retake/retake/suite/wire"
)

// Credentials finds each cloud's credentials when a request first needs them. It is safe for concurrent use.
type Credentials struct {
	env    map[string]string
	aws    func() (aws.Config, error)
	google func() (*google.Credentials, error)
	// learn is told every secret that is found.
	learn func(secret string)
	// writing is held while a file of dummies is written.
	writing sync.Mutex
}

// The clouds, as providers.
var (
	Bedrock = wire.ProviderNamed("bedrock")
	Vertex  = wire.ProviderNamed("vertex")
)

// ErrMissing is the error for a cloud whose usual places hold no credentials.
var ErrMissing = errors.New("no credentials were found")

// New returns the credentials that environ leads to.
func New(environ []string, learn func(secret string)) *Credentials {
	c := &Credentials{env: map[string]string{}, learn: learn}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		c.env[name] = value
	}
	c.aws = sync.OnceValues(c.loadAWS)
	c.google = sync.OnceValues(c.loadGoogle)
	return c
}

// setDefault gives each of the variables that is empty in env that value.
func setDefault(env map[string]string, value string, names ...string) {
	for _, name := range names {
		if env[name] == "" && value != "" {
			env[name] = value
		}
	}
}

// label returns text if it can be one label of a host name, and else "". A region
// comes from a request or a trace, and must not lead credentials to another host.
func label(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return ""
	}
	return text
}
