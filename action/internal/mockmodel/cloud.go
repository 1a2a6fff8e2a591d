package mockmodel

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The made-up credentials that a Cloud accepts.
const (
	AWSSecret    = "made-up-secret-0123456789"
	GoogleToken  = "made-up-token-0123456789"
	awsKey       = "MADEUPKEY"
	awsRegion    = "eu-west-1"
	refreshToken = "made-up-refresh-0123456789"
	vertexPlace  = "/projects/shop-project/locations/europe-west4/publishers/"
)

// A Cloud is Amazon Bedrock and Vertex AI in front of a Server. It checks each
// request's signature or token, and passes the request on in its maker's own form.
type Cloud struct {
	*httptest.Server
	model *Server
}

// StartCloud serves a Cloud on a free loopback port until Close.
func StartCloud(model *Server) *Cloud {
	c := &Cloud{model: model}
	c.Server = httptest.NewServer(http.HandlerFunc(c.serve))
	return c
}

// BedrockEnv returns the variables that lead to the Cloud's Bedrock, with no metadata lookup.
func (c *Cloud) BedrockEnv() []string {
	return []string{
		"AWS_ENDPOINT_URL_BEDROCK_RUNTIME=" + c.URL, "AWS_REGION=" + awsRegion, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + awsKey, "AWS_SECRET_ACCESS_KEY=" + AWSSecret,
	}
}

// VertexEnv writes a user's credentials into dir, and returns the variables that lead to the Cloud's Vertex AI.
func (c *Cloud) VertexEnv(dir string) ([]string, error) {
	path := filepath.Join(dir, "google.json")
	file := fmt.Sprintf(`{"type":"authorized_user","client_id":"a","client_secret":"b",`+
		`"refresh_token":%q,"token_uri":%q}`, refreshToken, c.URL+"/token")
	return []string{
		"GOOGLE_VERTEX_BASE_URL=" + c.URL, "GOOGLE_APPLICATION_CREDENTIALS=" + path,
		"GOOGLE_CLOUD_PROJECT=shop-project", "GOOGLE_CLOUD_LOCATION=europe-west4", "CLOUD_ML_REGION=europe-west4",
	}, os.WriteFile(path, []byte(file), 0o600)
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	rest, onBedrock := strings.CutPrefix(r.URL.Path, "/model/")
	_, published, onVertex := strings.Cut(r.URL.Path, vertexPlace)
	switch {
	case r.URL.Path == "/token" && bytes.Contains(body, []byte(refreshToken)):
		token := object{"access_token": GoogleToken, "token_type": "Bearer", "expires_in": 3600}
		sendJSON(w, http.StatusOK, token, false)
	case onBedrock && signed(r, body):
		c.bedrock(w, rest, body)
	case onVertex && r.Header.Get("Authorization") == "Bearer "+GoogleToken:
		c.vertex(w, r, published, body)
	default:
		sendJSON(w, http.StatusForbidden, object{"message": "The credentials are not valid here."}, false)
	}
}

// signed checks a request against AWS's description of Signature Version 4, apart from any SDK.
func signed(r *http.Request, body []byte) bool {
	_, names, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	names, signature, _ := strings.Cut(names, ", Signature=")
	var headers strings.Builder
	for name := range strings.SplitSeq(names, ";") {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		headers.WriteString(name + ":" + strings.Join(strings.Fields(value), " ") + "\n")
	}
	path := strings.ReplaceAll(url.QueryEscape(r.URL.EscapedPath()), "%2F", "/")
	request := fmt.Sprintf("%s\n%s\n\n%s\n%s\n%x", r.Method, path, &headers, names, sha256.Sum256(body))
	moment := r.Header.Get("X-Amz-Date")
	day, _, _ := strings.Cut(moment, "T")
	scope := []string{day, awsRegion, "bedrock", "aws4_request"}
	digest := sha256.Sum256([]byte(request))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", moment, strings.Join(scope, "/"), digest)
	key := []byte("AWS4" + AWSSecret)
	for _, part := range append(scope, text) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return hex.EncodeToString(key) == signature
}

func (c *Cloud) vertex(w http.ResponseWriter, r *http.Request, published string, body []byte) {
	model, isClaude := strings.CutPrefix(published, "anthropic/models/")
	if !isClaude {
		r.Body = io.NopCloser(bytes.NewReader(body))
		c.model.serve(w, r)
		return
	}
	model, _, _ = strings.Cut(model, ":")
	c.claude(w, model, body)
}

// claude asks the Messages API, given a body as a cloud takes it: with a version, and with no model.
func (c *Cloud) claude(w http.ResponseWriter, model string, body []byte) {
	version := gjson.GetBytes(body, "anthropic_version").Str
	if version == "" || gjson.GetBytes(body, "model").Exists() {
		sendJSON(w, http.StatusBadRequest, object{"message": "The body needs anthropic_version, and no model."}, false)
		return
	}
	body, _ = sjson.SetBytes(body, "model", model) // the path is a plain name
	r := httptest.NewRequest(http.MethodPost, "/v1/messages", bytes.NewReader(body))
	r.Header.Set("Anthropic-Version", version)
	c.model.serve(w, r)
}

func (c *Cloud) bedrock(w http.ResponseWriter, path string, body []byte) {

	model, method, _ := strings.Cut(path, "/")
	switch {
	case gjson.GetBytes(body, "stream").Exists():
		sendJSON(w, http.StatusBadRequest, object{"message": "stream: Extra inputs are not permitted"}, false)
		return
	case method == "invoke":
		c.claude(w, model, body)
		return
	case method == "invoke-with-response-stream":
		body, _ = sjson.SetBytes(body, "stream", true)
	default:
		body = converseAsMessages(gjson.ParseBytes(body))
	}
	answer := httptest.NewRecorder()
	c.claude(answer, model, body)
	switch whole := gjson.Parse(answer.Body.String()); {
	case answer.Code != http.StatusOK:
		sendJSON(w, answer.Code, object{"message": whole.Get("error.message").Str}, false)
	case method == "converse":
		sendJSON(w, http.StatusOK, converseAnswer(whole), false)
	case method == "converse-stream":
		streamConverse(w, whole)
	default:
		for line := range strings.Lines(answer.Body.String()) {
			if data, ok := strings.CutPrefix(line, "data: "); ok {
				sendFrame(w, "chunk", object{"bytes": []byte(data)})
			}
		}
	}
}

func sendFrame(w http.ResponseWriter, name string, payload object) {
	var frame eventstream.Message
	frame.Payload, _ = json.Marshal(payload) // it holds only plain values
	frame.Headers.Set(":message-type", eventstream.StringValue("event"))
	frame.Headers.Set(":event-type", eventstream.StringValue(name))
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	_ = eventstream.NewEncoder().Encode(w, frame) // the client may have gone
}
