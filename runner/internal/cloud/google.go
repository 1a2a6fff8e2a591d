package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const (
	credentialsVariable = "GOOGLE_APPLICATION_CREDENTIALS"
	dummyToken          = wire.DummyKey + "-google"
	// VertexSuffix ends the base URL of Google's own clients. The one for Python adds no path to any other URL.
	VertexSuffix = "/aiplatform.googleapis.com"
	// TokenPath is where, below Vertex AI's base URL, an agent's client gets its dummy token.
	TokenPath = "/retake-token"
	// TokenAnswer is the answer there.
	TokenAnswer = `{"access_token":"` + dummyToken + `","token_type":"Bearer","expires_in":3600,` +
		`"issued_token_type":"urn:ietf:params:oauth:token-type:access_token"}`
)

var (
	projectVariables  = []string{"GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"}
	locationVariables = []string{"GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"}
)

// loadGoogle finds the Application Default Credentials. As with AWS, the metadata
// service is asked only on request, which is that GCE_METADATA_HOST names it.
func (c *Credentials) loadGoogle() (*google.Credentials, error) {
	const scope = "https://www.googleapis.com/auth/cloud-platform"
	// The context lasts as long as the credentials, which use it to renew their token.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: time.Minute})
	folder := cmp.Or(c.env["CLOUDSDK_CONFIG"], filepath.Join(c.env["HOME"], ".config", "gcloud"))
	if runtime.GOOS == "windows" {
		folder = cmp.Or(c.env["CLOUDSDK_CONFIG"], filepath.Join(c.env["APPDATA"], "gcloud"))
	}
	named := c.env[credentialsVariable]
	path := cmp.Or(named, filepath.Join(folder, "application_default_credentials.json"))
	data, err := trace.ReadText(path, 1<<20)
	switch {
	case err == nil:
		kind := google.CredentialsType(gjson.GetBytes(data, "type").Str)
		return google.CredentialsFromJSONWithType(ctx, data, kind, scope)
	case named != "":
		return nil, fmt.Errorf("%s: %w", credentialsVariable, err)
	case c.env["GCE_METADATA_HOST"] != "":
		return &google.Credentials{TokenSource: google.ComputeTokenSource("", scope)}, nil
	}
	return nil, ErrMissing
}

// AuthorizeGoogle gives a request an access token, which is renewed before it expires.
func (c *Credentials) AuthorizeGoogle(r *http.Request) error {
	own, err := c.google()
	if err != nil {
		return err
	}
	token, err := own.TokenSource.Token()
	if err != nil {
		return err
	}
	c.learn(token.AccessToken)
	token.SetAuthHeader(r)
	if project := gjson.GetBytes(own.JSON, "quota_project_id").Str; project != "" {
		r.Header.Set("X-Goog-User-Project", project)
	}
	return nil
}

// VertexURL returns the base URL of Vertex AI for the location that a request's path names.
func VertexURL(path string) string {
	switch location := label(segmentAfter(path, "locations")); location {
	case "", "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	default:
		return "https://" + location + "-aiplatform.googleapis.com"
	}
}

func segmentAfter(path, name string) string {
	_, rest, _ := strings.Cut(path, "/"+name+"/")
	segment, _, _ := strings.Cut(rest, "/")
	return segment
}

// VertexPlace returns the start of a path into Retake's own project and location, or "" if it knows of no project.
func (c *Credentials) VertexPlace() string {
	project := c.project()
	if project == "" {
		return ""
	}
	location := cmp.Or(c.env[locationVariables[0]], c.env[locationVariables[1]], "global")
	return "/projects/" + url.PathEscape(project) + "/locations/" + url.PathEscape(location)
}

// InProject puts a path that names no project into Retake's own, since only an API key can do without one. Google's
// client for Go forgets the project of its environment once it has a base URL.
func (c *Credentials) InProject(path string) string {
	if strings.Contains(path, "/projects/") {
		return path
	}
	return strings.Replace(path, "/publishers/", c.VertexPlace()+"/publishers/", 1)
}

func (c *Credentials) project() string {
	if project := cmp.Or(c.env[projectVariables[0]], c.env[projectVariables[1]]); project != "" {
		return project
	}
	own, err := c.google()
	if err != nil {
		return ""
	}
	return cmp.Or(own.ProjectID, gjson.GetBytes(own.JSON, "quota_project_id").Str)
}

// DummyGoogleFile returns a file in dir with which Google's clients get their token from
// Vertex AI's base URL. No other kind of credentials names its token service in every client.
func (c *Credentials) DummyGoogleFile(dir, baseURL string) (string, error) {
	path := filepath.Join(dir, fmt.Sprintf("google-%x.json", sha256.Sum256([]byte(baseURL))))
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	service := baseURL + TokenPath
	file, _ := json.Marshal(map[string]any{ // maps of strings always encode
		"type":               "external_account",
		"audience":           "//iam.googleapis.com/retake",
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url":          service,
		"credential_source":  map[string]string{"url": service},
	})
	return path, os.WriteFile(path, file, 0o600)
}

// DummyGoogle points an agent's environment at a DummyGoogleFile. If it names no
// project or location, it gets those in the path of a recorded request, or Retake's own.
func (c *Credentials) DummyGoogle(env map[string]string, file, recordedPath string) {
	env[credentialsVariable] = file
	project := cmp.Or(env[projectVariables[0]], env[projectVariables[1]], segmentAfter(recordedPath, "projects"))
	if project == "" {
		project = c.project()
	}
	setDefault(env, project, projectVariables...)
	setDefault(env, segmentAfter(recordedPath, "locations"), locationVariables...)
}
