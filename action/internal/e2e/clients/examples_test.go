package clients

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

var update = flag.Bool("update", false, "record the traces of examples/python and examples/node again")

// An example is a folder under examples/, with the scripted model that made its recordings.
type example struct {
	inputs map[string]string // by case
	model  string
	// Replacing old with new in the prompt makes the model break one case.
	old, new, breaks string
}

var examples = map[string]example{
	"python": {
		inputs: map[string]string{"renew": "Please renew Middlemarch.", "reserved": "Please renew Moby-Dick."},
		model: `
			after renew_loan                       -> say "{result}"
			result true instructions "Never renew" -> say "Another reader has reserved it, so I cannot renew it."
			after get_loan user Middlemarch        -> call renew_loan {"title":"Middlemarch","weeks":3}
			after get_loan                         -> call renew_loan {"title":"Moby-Dick","weeks":3}
			user Middlemarch                       -> call get_loan {"title":"Middlemarch"}
			                                       -> call get_loan {"title":"Moby-Dick"}`,
		old: "Never renew a book that another reader has reserved.\n", breaks: "reserved",
	},
	"node": {
		inputs: map[string]string{"three-people": "A room for 3 at 10:00, please.", "twenty-people": "A room for 20 at 10:00, please."},
		model: `
			start                 -> call list_rooms {"time":"10:00"}
			after book_room       -> say "{result}"
			user "for 20"         -> say "No free room seats 20, so I booked nothing."
			instructions smallest -> call book_room {"room":"Attic","time":"10:00"}
			                      -> call book_room {"room":"Garden","time":"10:00"}`,
		old: "smallest", new: "largest", breaks: "three-people",
	},
}

func TestExamplesDoWhatTheirReadmesSay(t *testing.T) {
	t.Parallel()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			python, packages := installed(t, ".venv/bin"), installed(t, "node_modules")
			p := copyExample(t, name)
			p.env = append(p.env, "PATH="+python+string(filepath.ListSeparator)+os.Getenv("PATH"))
			p.must(os.Symlink(packages, filepath.Join(p.dir, "node_modules")))
			if *update {
				p.recordAgain(e, filepath.Join(root, "examples", name, "traces"))
			}

			p.outcomes(p.run(0), nil)
			p.edit("prompt.md", e.old, e.new)
			p.contains("the comment without a model", p.run(3).markdown, e.old, e.new)
			p.provider(e.model)
			p.outcomes(p.run(1), map[string]verdict.Outcome{e.breaks: verdict.Regressed})
		})
	}
}

// recordAgain replaces the project's traces, and those in the repository's folder.
func (p *project) recordAgain(e example, folder string) {
	traces := filepath.Join(p.dir, "traces")
	p.must(os.RemoveAll(traces))
	defer func(env []string) { p.env = env }(p.env) // what follows has no live model
	p.provider(e.model)
	for name, input := range e.inputs {
		p.retake(0, "record", name, "--input", input)
	}
	p.must(os.RemoveAll(folder))
	p.must(os.CopyFS(folder, os.DirFS(traces)))
}
