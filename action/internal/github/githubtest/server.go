// Package githubtest is a loopback stand-in for the little of GitHub that
// Retake uses. Its tests check it against GitHub's published descriptions.
package githubtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The tokens that the server knows.
const (
	Token         = "job-token-for-tests"       // a job's own, as github-actions[bot]
	ReadOnlyToken = "read-only-token-for-tests" // a fork's
	PersonalToken = "personal-token-for-tests"  // as release-robot
	AppToken      = "app-token-for-tests"       // as gatekeeper[bot]
)

var logins = map[string]string{
	Token: "github-actions[bot]", ReadOnlyToken: "github-actions[bot]",
	PersonalToken: "release-robot", AppToken: "gatekeeper[bot]",
}

// maxBody is the limit that GitHub states for a comment.
const maxBody = 65536

// A Comment is one on a pull request. Author is empty for a deleted account.
type Comment struct {
	ID           int64
	Pull         int
	Author, Body string
}

// A Fault replaces the server's answer to some requests.
type Fault struct {
	// Match is a prefix of "METHOD path", with the path below the repository.
	Match string
	// Times is how many requests it hits; 0 is all.
	Times   int
	Status  int
	Header  http.Header
	Message string
	// Late lets the request take effect before it fails.
	Late bool
}

// A Server is GitHub's REST API. Like GitHub, it lets a token that can write
// edit anyone's comment.
type Server struct {
	APIURL, GraphQLURL string
	// GitURL is the GITHUB_SERVER_URL for a job that fetches from, or pushes to, the repository given to Host.
	GitURL string

	repoPath string
	mux      *http.ServeMux
	mu       sync.Mutex
	pulls    []Pull
	comments []Comment
	lastID   int64
	faults   []*Fault
	requests []string

	permissions map[string]string
	files       map[string]bool
	artifacts   []artifact
	git         http.HandlerFunc
}

// Start returns a server that lives until the end of the test.
func Start(t testing.TB, pulls ...Pull) *Server {
	return start(t, "", "/graphql", pulls)
}

// StartEnterprise is Start with the paths of GitHub Enterprise Server.
func StartEnterprise(t testing.TB, pulls ...Pull) *Server {
	return start(t, "/api/v3", "/api/graphql", pulls)
}

func start(t testing.TB, apiPath, graphQLPath string, pulls []Pull) *Server {
	repoPath := apiPath + "/repos/" + Repository
	s := &Server{repoPath: repoPath, mux: http.NewServeMux(), pulls: pulls, lastID: 1 << 32}
	s.mux.HandleFunc("GET "+apiPath+"/user", s.user)
	s.mux.HandleFunc("POST "+graphQLPath, s.viewer)
	s.mux.HandleFunc("GET "+repoPath+"/pulls", s.listPulls)
	s.mux.HandleFunc("GET "+repoPath+"/pulls/{number}", s.getPull)
	s.mux.HandleFunc("GET "+repoPath+"/issues/{number}/comments", s.listComments)
	s.mux.HandleFunc("POST "+repoPath+"/issues/{number}/comments", s.createComment)
	s.mux.HandleFunc("PATCH "+repoPath+"/issues/comments/{id}", s.updateComment)
	s.mux.HandleFunc("DELETE "+repoPath+"/issues/comments/{id}", s.deleteComment)
	s.mux.HandleFunc("GET "+repoPath+"/collaborators/{login}/permission", s.permission)
	s.mux.HandleFunc("GET "+repoPath+"/contents/{path...}", s.content)
	s.mux.HandleFunc("GET "+repoPath+"/actions/runs/{run}/artifacts", s.listArtifacts)
	s.mux.HandleFunc("GET "+repoPath+"/actions/artifacts/{id}/zip", s.downloadArtifact)
	s.permissions = map[string]string{}
	s.files = map[string]bool{}
	s.git = http.NotFound

	services := http.NewServeMux()
	services.HandleFunc("/", s.serve)
	services.HandleFunc("/"+Repository+".git/", s.serveGit)
	services.HandleFunc("GET /storage/{id}", s.serveStorage)
	server := httptest.NewServer(services)
	s.GitURL = server.URL
	t.Cleanup(server.Close)
	s.APIURL = server.URL + apiPath
	s.GraphQLURL = server.URL + graphQLPath
	return s
}

// Env returns the variables that a runner sets for the first attempt of a run.
func (s *Server) Env(t testing.TB, e Event, run int64) map[string]string {
	return map[string]string{
		"GITHUB_ACTIONS": "true", "GITHUB_REPOSITORY": Repository,
		"GITHUB_SERVER_URL": ServerURL, "GITHUB_API_URL": s.APIURL, "GITHUB_GRAPHQL_URL": s.GraphQLURL,
		"GITHUB_EVENT_NAME": e.Name, "GITHUB_EVENT_PATH": e.File(t),
		"GITHUB_RUN_ID": strconv.FormatInt(run, 10), "GITHUB_RUN_ATTEMPT": "1",
	}
}

// SetPull adds a pull request, or replaces the one with its number.
func (s *Server) SetPull(p Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pulls = append(slices.DeleteFunc(s.pulls, func(old Pull) bool { return old.Number == p.Number }), p)
}

// AddComment posts a comment as anyone.
func (s *Server) AddComment(pull int, author, body string) Comment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(pull, author, body)
}

// Comments returns all comments, oldest first.
func (s *Server) Comments() []Comment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.comments)
}

// Fail adds a fault. The earliest that matches a request applies.
func (s *Server) Fail(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
}

// Count returns how many requests so far match, as in a Fault.
func (s *Server) Count(match string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, request := range s.requests {
		if strings.HasPrefix(request, match) {
			n++
		}
	}
	return n
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	request := r.Method + " " + strings.TrimPrefix(r.URL.Path, s.repoPath)
	s.requests = append(s.requests, request)
	for i, f := range s.faults {
		if !strings.HasPrefix(request, f.Match) {
			continue
		}
		f.Times--
		if f.Times == 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
		}
		if f.Late {
			s.mux.ServeHTTP(httptest.NewRecorder(), r)
		}
		for name, values := range f.Header {
			w.Header()[name] = values
		}
		refuse(w, f.Status, cmp.Or(f.Message, http.StatusText(f.Status)))
		return
	}
	switch {
	case logins[token(r)] == "":
		refuse(w, http.StatusUnauthorized, "Bad credentials")
	case token(r) == ReadOnlyToken && r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, s.repoPath):
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
	default:
		s.mux.ServeHTTP(w, r)
	}
}

func (s *Server) user(w http.ResponseWriter, r *http.Request) {
	if token(r) != PersonalToken {
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
		return
	}
	reply(w, http.StatusOK, profile(logins[PersonalToken]))
}

func (s *Server) viewer(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, object{"data": object{"viewer": object{"login": logins[token(r)]}}})
}

func (s *Server) listPulls(w http.ResponseWriter, r *http.Request) {
	var all []object
	for _, p := range s.pulls {
		o := p.object()
		query := r.URL.Query()
		label := o["head"].(object)["label"].(string)
		if o["state"] == cmp.Or(query.Get("state"), "open") && label == cmp.Or(query.Get("head"), label) {
			all = append(all, o)
		}
	}
	page(w, r, all)
}

func (s *Server) getPull(w http.ResponseWriter, r *http.Request) {
	if p, ok := s.pull(w, r); ok {
		reply(w, http.StatusOK, p.object())
	}
}

func (s *Server) listComments(w http.ResponseWriter, r *http.Request) {
	p, ok := s.pull(w, r)
	if !ok {
		return
	}
	var all []object
	for _, c := range s.comments {
		if c.Pull == p.Number {
			all = append(all, c.object())
		}
	}
	page(w, r, all)
}

func (s *Server) createComment(w http.ResponseWriter, r *http.Request) {
	if p, ok := s.pull(w, r); ok {
		if body, ok := readBody(w, r); ok {
			reply(w, http.StatusCreated, s.add(p.Number, logins[token(r)], body).object())
		}
	}
}

func (s *Server) updateComment(w http.ResponseWriter, r *http.Request) {
	if i, ok := s.comment(w, r); ok {
		if body, ok := readBody(w, r); ok {
			s.comments[i].Body = body
			reply(w, http.StatusOK, s.comments[i].object())
		}
	}
}

func (s *Server) deleteComment(w http.ResponseWriter, r *http.Request) {
	if i, ok := s.comment(w, r); ok {
		s.comments = slices.Delete(s.comments, i, i+1)
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *Server) add(pull int, author, body string) Comment {
	s.lastID++
	s.comments = append(s.comments, Comment{s.lastID, pull, author, body})
	return s.comments[len(s.comments)-1]
}

// pull and comment find what the path names, or else answer 404.
func (s *Server) pull(w http.ResponseWriter, r *http.Request) (Pull, bool) {
	for _, p := range s.pulls {
		if strconv.Itoa(p.Number) == r.PathValue("number") {
			return p, true
		}
	}
	refuse(w, http.StatusNotFound, "Not Found")
	return Pull{}, false
}

func (s *Server) comment(w http.ResponseWriter, r *http.Request) (int, bool) {
	i := slices.IndexFunc(s.comments, func(c Comment) bool { return strconv.FormatInt(c.ID, 10) == r.PathValue("id") })
	if i < 0 {
		refuse(w, http.StatusNotFound, "Not Found")
	}
	return i, i >= 0
}

func token(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func readBody(w http.ResponseWriter, r *http.Request) (string, bool) {
	var request struct{ Body string }
	problem := ""
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Body == "" {
		problem = "Body cannot be blank"
	} else if len(request.Body) > maxBody {
		problem = "Body is too long (maximum is 65536 characters)"
	}
	if problem != "" {
		reply(w, http.StatusUnprocessableEntity, object{
			"message": "Validation Failed", "documentation_url": ServerURL + "/docs/rest",
			"errors": []object{
				{"resource": "IssueComment", "code": "unprocessable", "field": "data", "message": problem},
			},
		})
	}
	return request.Body, problem == ""
}

func page(w http.ResponseWriter, r *http.Request, all []object) {
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	number, _ := strconv.Atoi(query.Get("page"))
	size = min(cmp.Or(size, 30), 100)
	number = max(number, 1)
	if number*size < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	reply(w, http.StatusOK, append([]object{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...))
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{
		"message":           message,
		"documentation_url": ServerURL + "/docs/rest",
		"status":            strconv.Itoa(status),
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
