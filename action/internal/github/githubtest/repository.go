package githubtest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// An artifact is a zip archive that a run has uploaded.
type artifact struct {
	run     int64
	name    string
	archive []byte
}

// SetPermission gives a user a permission: admin, write, read or none. Others have read.
func (s *Server) SetPermission(login, permission string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.permissions[login] = permission
}

// AddFile puts a file on the default branch, as far as the API knows.
func (s *Server) AddFile(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = true
}

// Upload makes a folder one of a run's artifacts.
func (s *Server) Upload(t testing.TB, run int64, name, dir string) {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	if err := w.AddFS(os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.artifacts = append(s.artifacts, artifact{run, name, archive.Bytes()})
}

// Host serves a repository below GitURL, with git's own server. beforePush, if not nil, runs as each push begins.
func (s *Server) Host(r *Repo, beforePush func()) {
	r.Git("config", "http.receivepack", "true")
	r.Git("config", "receive.denyCurrentBranch", "updateInstead")
	program, err := exec.LookPath("git")
	if err != nil {
		r.t.Fatal(err)
	}
	backend := &cgi.Handler{
		Path: program,
		Args: []string{"http-backend"},
		Root: "/" + Repository + ".git",
		Env:  append([]string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1"}, GitEnv...),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.git = func(w http.ResponseWriter, req *http.Request) {
		_, token, _ := req.BasicAuth()
		startsPush := req.URL.Query().Get("service") == "git-receive-pack"
		switch {
		case logins[token] == "":
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			w.WriteHeader(http.StatusUnauthorized)
		case startsPush && token == ReadOnlyToken:
			w.WriteHeader(http.StatusForbidden)
		default:
			if startsPush && beforePush != nil {
				beforePush()
			}
			backend.ServeHTTP(w, req)
		}
	}
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	serve := s.git
	s.mu.Unlock()
	serve(w, r)
}

func (s *Server) permission(w http.ResponseWriter, r *http.Request) {
	login := r.PathValue("login")
	permission := cmp.Or(s.permissions[login], "read")
	reply(w, http.StatusOK, object{
		"permission": permission,
		"role_name":  permission,
		"user":       with(user(login), object{"role_name": permission}),
	})
}

func (s *Server) content(w http.ResponseWriter, r *http.Request) {
	path := r.PathValue("path")
	if !s.files[path] {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	root := apiRoot + "/repos/" + Repository + "/contents/" + path
	o := object{
		"type": "file", "name": path[strings.LastIndex(path, "/")+1:], "path": path, "sha": strings.Repeat("c", 40),
		"size": 1, "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte("\n")),
		"_links": object{"self": root, "git": root, "html": root},
	}
	fill(o, root, "url git_url html_url download_url")
	reply(w, http.StatusOK, o)
}

func (s *Server) listArtifacts(w http.ResponseWriter, r *http.Request) {
	all := []object{}
	for i, a := range s.artifacts {
		if strconv.FormatInt(a.run, 10) != r.PathValue("run") {
			continue
		}
		root := fmt.Sprintf("%s/repos/%s/actions/artifacts/%d", apiRoot, Repository, i+1)
		o := object{
			"id": i + 1, "node_id": "A_1", "name": a.name, "size_in_bytes": len(a.archive), "expired": false,
			"url": root, "archive_download_url": root + "/zip",
		}
		fill(o, moment, "created_at updated_at expires_at")
		all = append(all, o)
	}
	reply(w, http.StatusOK, object{"total_count": len(all), "artifacts": all})
}

func (s *Server) downloadArtifact(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Location", s.GitURL+"/storage/"+r.PathValue("id"))
	w.WriteHeader(http.StatusFound)
}

// serveStorage is the service that holds the archives. It must never see a token.
func (s *Server) serveStorage(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil || id < 1 || id > len(s.artifacts) || r.Header.Get("Authorization") != "" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_, _ = w.Write(s.artifacts[id-1].archive)
}
