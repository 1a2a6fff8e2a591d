package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Server says how to talk to an agent that is an HTTP server.
type Server struct {
	// Port is 0 if the server listens where Retake tells it to.
	Port                          int
	Ready, Messages, Method, Path string
	Body                          []Field
}

// A Field is a member of a request's body. Its value is spelled in YAML.
type Field struct{ Name, Value string }

// A route is a request that a server's source answers.
type route struct {
	method, path string
	// fields are what its handler reads of the body, and query what it reads of the URL.
	fields, query []field
	// handler is its code.
	handler string
	// guard names what checks who sends the request, if something does.
	guard string
}

var (
	// chatWords are in the path of a route that takes a user's turn, the likeliest first.
	chatWords = []string{
		"chat", "invoke", "completions", "ask", "message", "messages", "agent", "query", "run", "research", "answer",
		"generate", "stream",
	}
	healthPaths  = []string{"/health", "/healthz", "/api/health", "/ready", "/ping"}
	sessionNames = []string{"sessionid", "threadid", "conversationid", "chatid", "session", "thread", "id"}
	historyNames = []string{"messages"}
)

// pathParameter matches a variable part of a route's path, in any framework's spelling.
const pathParameter = `\{[^}/]*\}|<[^>/]*>|:\w+|\[[^/]*\]`

func (r route) inputField() string {
	return favourite(namesOf(r.fields), slices.Concat(historyNames, inputNames))
}

func (r route) showsInput() bool {
	return r.inputField() != "" || favourite(namesOf(r.query), inputNames) != ""
}

// points rank the routes of a server by how likely each is to take a user's turn.
func (r route) points() int {
	words := pattern(`[^a-z]+`).Split(strings.ToLower(r.path), -1)
	points := rank(favourite(words, chatWords), chatWords) - len(words) - 4*len(findAll(pathParameter, r.path))
	if r.showsInput() {
		points += 15
	}
	if r.method == "POST" {
		points += 10
	}
	return points
}

func likeliestRoute(routes []route) route {
	return slices.MaxFunc(routes, func(a, b route) int { return cmp.Compare(a.points(), b.points()) })
}

// serve completes the guess at a server with the request that carries a turn.
func (g *Guess) serve(routes []route) {
	server := cmp.Or(g.Server, &Server{})
	g.Server = server
	g.points += 8
	for _, r := range routes {
		if r.method == "GET" && slices.Contains(healthPaths, r.path) {
			server.Ready = r.path
		}
	}
	routes = slices.DeleteFunc(slices.Clone(routes), func(r route) bool {
		return r.method != "POST" && !r.showsInput()
	})
	if len(routes) == 0 {
		routes = []route{{method: "POST", path: "/"}}
		g.Guessed = append(g.Guessed, "the path, since no route that takes a request was found")
		g.points -= 8
	}
	best := likeliestRoute(routes)
	rivals := slices.DeleteFunc(routes, func(r route) bool {
		return r.path == best.path || (best.showsInput() && !r.showsInput())
	})
	if len(rivals) > 0 {
		next := likeliestRoute(rivals)
		g.Guessed = append(g.Guessed, fmt.Sprintf("the route %s, by its name; %s is another", best.path, next.path))
	}
	server.Method = best.method
	server.Path = pattern(pathParameter).ReplaceAllStringFunc(best.path, g.fillParameter)
	g.takesInput = best.showsInput()
	g.signs = append(g.signs, "answers "+best.method+" "+best.path)
	g.fillRequest(best)
	if best.guard != "" {
		g.Todo = append(g.Todo, "give the request what "+best.guard+" asks for, under server.request.headers")
	}
}

func (g *Guess) fillParameter(parameter string) string {
	name := capture(`(\w+)\W*\z`, strings.TrimSuffix(parameter, ":str}"))
	if rank(name, sessionNames) > 0 {
		return "{session}"
	}
	g.Guessed = append(g.Guessed, fmt.Sprintf("the value of %s in the path", parameter))
	return "test"
}

// fillRequest gives a value to the fields that carry the turn and the session, and to those that are required.
func (g *Guess) fillRequest(r route) {
	server := g.Server
	input := r.inputField()
	inQuery := favourite(namesOf(r.query), inputNames)
	switch {
	case input == "" && inQuery != "":
		server.Path += "?" + inQuery + "={input}"
		if session := favourite(namesOf(r.query), sessionNames); session != "" {
			server.Path += "&" + session + "={session}"
		}
		return
	case input == "":
		isText := func(f field) bool { return f.required && matches(`\A(?:str|string|z\.string.*)?\z`, f.kind) }
		if i := slices.IndexFunc(r.fields, isText); i >= 0 {
			input = r.fields[i].name
			g.Guessed = append(g.Guessed, fmt.Sprintf("that the body's %q is the user's text", input))
			break
		}
		server.Body = []Field{{"message", "'{input}'"}}
		g.Guessed = append(g.Guessed, "the body, since the source does not show its fields")
		return
	}
	session := favourite(namesOf(r.fields), sessionNames)
	usesUIMessages := matches(`UIMessage|convertToModelMessages`, r.handler)
	for _, f := range r.fields {
		var value string
		switch {
		case f.name == input && rank(input, historyNames) > 0:
			value = "'{messages}'"
			if usesUIMessages {
				server.Messages = "ai-sdk"
			}
		case f.name == input && usesUIMessages && !matches(`\A(?:string|z\.string.*)\z`, f.kind):
			value = "{id: '{session}', role: user, parts: [{type: text, text: '{input}'}]}"
			g.Guessed = append(g.Guessed, fmt.Sprintf("that the body's %q is a message of the AI SDK", f.name))
		case f.name == input:
			value = "'{input}'"
		case f.name == session:
			value = "'{session}'"
		case f.required:
			value = exampleOf(f.kind)
			g.Guessed = append(g.Guessed, fmt.Sprintf("the value of %q in the body", f.name))
		default:
			continue
		}
		server.Body = append(server.Body, Field{f.name, value})
	}
}

// exampleOf returns a value of a type, in YAML.
func exampleOf(kind string) string {
	if choice := capture(`\A(?:Literal\[|z\.enum\(\[)\s*['"]([\w.-]+)['"]`, kind); choice != "" {
		return singleQuoted(choice)
	}
	if strings.HasSuffix(kind, "[]") {
		return "[]"
	}
	switch capture(`\A(?:z\.)?(\w+)`, strings.ToLower(kind)) {
	case "int", "float", "number":
		return "1"
	case "bool", "boolean":
		return "false"
	case "list", "array", "sequence":
		return "[]"
	case "dict", "object", "record":
		return "{}"
	}
	return "test"
}

func joinPaths(prefix, rest string) string {
	if prefix != "" && rest == "/" {
		return prefix
	}
	return cmp.Or(strings.TrimSuffix(prefix, "/")+rest, "/")
}
