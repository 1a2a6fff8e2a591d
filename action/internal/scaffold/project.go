package scaffold

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
)

// A project is the files below the manifest's folder. Paths are relative to that folder, with slashes.
type project struct {
	dir     fs.FS
	sources []*source
	byFile  map[string]*source
	// homes are the folders that hold a package's settings, such as a pyproject.toml. A monorepo has several.
	homes []string
	// packages maps the name of each Node package to its folder.
	packages map[string]string
	// scripts maps a source to the script of the project's settings that starts it.
	scripts map[*source]script
}

// A source is a file in one of the languages.
type source struct {
	file     string
	language *language
	// code is its text without docstrings and lines of comment.
	code              string
	usesModel, isTest bool
	// imports holds the project's own sources that it imports, once they have been looked up.
	imports []*source
}

// modelClients are the words, in lower case, by which a source shows that it talks to a model.
var modelClients = []string{
	"openai", "anthropic", "genai", "generativeai", "langchain", "llama_index", "llamaindex", "litellm",
	"pydantic_ai", "crewai", "autogen", "smolagents", "mistral", "groq", "ollama", "@ai-sdk", "@mastra",
	"chat/completions", "from agents import", `from "ai"`, "from 'ai'", "google.adk", "from strands", "from agno",
	"bedrock-runtime", "deepagents",
}

var (
	skippedFolders = []string{
		"node_modules", "vendor", "venv", "env", "site-packages", "__pycache__", "dist", "build", "target", "testdata",
	}
	testFolders = []string{"test", "tests", "__tests__"}
)

// A repository can be huge, so only this much of it is read.
const (
	deepest    = 8
	mostFiles  = 5000
	mostOfFile = 256 << 10
)

// readProject goes through the folders level by level, since an agent's entry is near the top.
func readProject(dir fs.FS) *project {
	p := &project{dir: dir, byFile: map[string]*source{}, packages: map[string]string{}}
	for queue := []string{"."}; len(queue) > 0 && len(p.sources) < mostFiles; queue = queue[1:] {
		folder := queue[0]
		entries, _ := fs.ReadDir(dir, folder) // a folder that cannot be read holds no guess
		for _, entry := range entries {
			file := path.Join(folder, entry.Name())
			switch {
			case strings.ContainsFunc(file, unicode.IsControl):
			case entry.IsDir() && !p.isSkipped(file):
				queue = append(queue, file)
			case entry.Type().IsRegular():
				p.add(file)
			}
		}
	}
	p.readScripts()
	return p
}

func (p *project) isSkipped(folder string) bool {
	name := path.Base(folder)
	tooDeep := strings.Count(folder, "/") >= deepest
	return tooDeep || strings.HasPrefix(name, ".") || slices.Contains(skippedFolders, name) || p.isVenv(folder)
}

func (p *project) isVenv(folder string) bool { return p.has(folder, "pyvenv.cfg") }

func (p *project) add(file string) {
	folder := path.Dir(file)
	name := path.Base(file)
	isSettings := slices.Contains(pythonSettings, name) || name == "package.json" || name == "langgraph.json"
	if isSettings && !slices.Contains(p.homes, folder) {
		p.homes = append(p.homes, folder)
	}
	if name == "package.json" {
		p.packages[p.packageJSON(folder).Get("name").Str] = folder
	}
	l := languageOf(file)
	if l == nil {
		return
	}
	s := &source{file: file, language: l, code: l.code(p.read(file)), isTest: isTest(file)}
	s.usesModel = containsAny(strings.ToLower(s.code), modelClients...)
	p.sources = append(p.sources, s)
	p.byFile[file] = s
}

func isTest(file string) bool {
	name := path.Base(file)
	inTests := slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		return slices.Contains(testFolders, part)
	})
	isMarked := containsAny(name, "_test.", ".test.", ".spec.", ".d.ts", ".config.")
	return inTests || isMarked || strings.HasPrefix(name, "test_") || name == "conftest.py"
}

// written returns the sources in a language, without the tests.
func (p *project) written(in string) []*source {
	return slices.DeleteFunc(slices.Clone(p.sources), func(s *source) bool { return s.isTest || s.language.name != in })
}

// sourceAt returns the source at a path in one of the languages, or an empty one if none was read there.
func (p *project) sourceAt(file string) *source {
	file = path.Clean(file)
	if s := p.byFile[file]; s != nil {
		return s
	}
	return &source{file: file, language: languageOf(file)}
}

// nearest returns the closest folder, from this one upward, that holds one of the files. If none does, it is ".".
func (p *project) nearest(folder string, files ...string) string {
	for ; folder != "." && fs.ValidPath(folder); folder = path.Dir(folder) {
		if slices.ContainsFunc(files, func(file string) bool { return p.has(folder, file) }) {
			return folder
		}
	}
	return "."
}

// read returns the start of a file, or "" if it cannot be read.
func (p *project) read(parts ...string) string {
	f, err := p.dir.Open(path.Join(parts...))
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, mostOfFile))
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
}

func (p *project) has(parts ...string) bool { return has(p.dir, path.Join(parts...)) }

func has(dir fs.FS, file string) bool {
	_, err := fs.Stat(dir, file)
	return err == nil
}

// below returns a path as it is seen from a folder above it.
func below(folder, file string) string {
	if file == folder {
		return "."
	}
	return strings.TrimPrefix(file, folder+"/")
}

func (s *source) folder() string { return path.Dir(s.file) }

func (s *source) hasEntryName() bool {
	return slices.Contains(entryNames, strings.TrimSuffix(path.Base(s.file), path.Ext(s.file)))
}

func (s *source) readsRetakeInput() bool { return containsAny(s.code, "RETAKE_INPUT", "RETAKE_TURNS") }
