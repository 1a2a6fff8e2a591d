package trace

import "errors"

// A Workspace is what a run left in its private folder. A trace has one only if it ran in such a folder, so a
// Workspace without files says that the run changed none.
type Workspace struct {
	// Files are in order of their paths.
	Files []FileChange `json:"files,omitempty"`
	State []State      `json:"state,omitempty"`
	// Instructions holds, by path, a digest of each skill or AGENTS.md that a tool call named, as the run found it.
	Instructions map[string]string `json:"instructions,omitempty"`
}

// A FileChange is one file that a run added, edited or deleted.
type FileChange struct {
	// Path has slashes, and starts at the agent's working directory.
	Path string `json:"path"`
	Op   FileOp `json:"op"`
	// Before and After are digests of the content. Each is empty where the file did not exist.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Mode is "executable" or "link" if the file is left as one.
	Mode string `json:"mode,omitempty"`
	// Content says why there is no Patch. It is empty for text.
	Content FileContent `json:"content,omitempty"`
	// Patch holds the hunks of a unified diff. A link's content is its target.
	Patch string `json:"patch,omitempty"`
}

// FileOp is what a run did to a file.
type FileOp string

// The operations on a file.
const (
	FileAdded   FileOp = "added"
	FileEdited  FileOp = "edited"
	FileDeleted FileOp = "deleted"
)

// FileContent is a kind of content for which a trace holds only digests.
type FileContent string

// The kinds of content that have no patch.
const (
	BinaryFile FileContent = "binary"
	LargeFile  FileContent = "large" // text, but too much of it
)

// A State is the output of one of the manifest's state commands, which ran after the agent.
type State struct {
	Name   string `json:"name"`
	Output string `json:"output"`
}

func (w *Workspace) check() error {
	if w == nil {
		return nil
	}
	for _, file := range w.Files {
		knownOp := file.Op == FileAdded || file.Op == FileEdited || file.Op == FileDeleted
		if file.Path == "" || !knownOp {
			return errors.New(`a changed file needs "path", and an "op" of added, edited or deleted`)
		}
	}
	return nil
}

func (s scrubber) workspace(w *Workspace) *Workspace {
	if w == nil {
		return nil
	}
	out := &Workspace{Instructions: w.Instructions}
	for _, file := range w.Files {
		file.Path = s.text(file.Path)
		file.Patch = s.text(file.Patch)
		out.Files = append(out.Files, file)
	}
	for _, state := range w.State {
		out.State = append(out.State, State{Name: state.Name, Output: s.text(state.Output)})
	}
	return out
}
