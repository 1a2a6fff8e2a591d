package trace

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// GraphQL sends reads and writes alike as a POST to one URL. The type of the operation says what a method would.

// The types of operation that tell a request's effect.
const (
	graphQLQuery    = "query"
	graphQLMutation = "mutation"
)

// Mutates reports whether the request runs a GraphQL mutation.
func (h *HTTP) Mutates() bool { return slices.Contains(h.operationTypes(), graphQLMutation) }

// onlyQueries reports whether the request runs GraphQL queries, and nothing else.
func (h *HTTP) onlyQueries() bool {
	types := h.operationTypes()
	return len(types) > 0 && !slices.ContainsFunc(types, func(t string) bool { return t != graphQLQuery })
}

// operationTypes returns the type of each GraphQL operation that the request runs, of which a batch has several. An
// entry is empty where the body holds something else.
func (h *HTTP) operationTypes() (types []string) {
	if strings.HasPrefix(h.Type, "application/graphql") && Valid(h.Body) != nil {
		return []string{operationType(string(h.Body), "")}
	}
	if !bytes.Contains(h.Body, []byte(`"query"`)) || Valid(h.Body) != nil {
		return nil
	}
	for _, message := range gjson.ParseBytes(h.Body).Array() {
		found := ""
		if isGraphQLMessage(message) {
			found = operationType(message.Get("query").Str, message.Get("operationName").Str)
		}
		types = append(types, found)
	}
	return types
}

// isGraphQLMessage tells a request to run a query from one that only holds a query, for example to save it.
func isGraphQLMessage(message gjson.Result) bool {
	members := []string{"query", "variables", "operationName", "extensions"}
	for key := range message.ForEach {
		if !slices.Contains(members, key.Str) {
			return false
		}
	}
	return true
}

// operationType returns the type of the document's only operation, or of the one with that name. It returns "" if there
// is none, or if the text is no GraphQL.
func operationType(document, name string) string {
	types := map[string]string{} // by the operation's name
	for _, head := range definitionHeads(GraphQLTokens(document)) {
		match := definitionHead().FindStringSubmatch(head)
		switch {
		case match == nil:
			return ""
		case head == "{":
			types[""] = graphQLQuery
		case match[1] != "":
			types[match[2]] = match[1]
		}
	}
	for own, found := range types {
		if own == name || len(types) == 1 {
			return found
		}
	}
	return ""
}

// definitionHeads returns the start of each definition up to its first brace, less what stands in parentheses.
func definitionHeads(tokens []string) (heads []string) {
	var head []string
	depth := 0
	for _, token := range tokens {
		if depth == 0 && token != "(" {
			head = append(head, token)
		}
		switch token {
		case "{", "(":
			depth++
		case "}", ")":
			depth--
		}
		if token == "}" && depth == 0 {
			heads = append(heads, strings.Join(head, " "))
			head = nil
		}
	}
	if head != nil {
		return nil // words after the last definition, or one that does not end
	}
	return heads
}

// GraphQLTokens splits a GraphQL document into its strings, names and signs. Layout and comments are left out.
func GraphQLTokens(document string) []string {
	isComment := func(token string) bool { return strings.HasPrefix(token, "#") }
	return slices.DeleteFunc(graphQLToken().FindAllString(document, -1), isComment)
}

var (
	// graphQLToken finds a block string, a string, a comment, a name or a sign. A comma is layout in GraphQL.
	graphQLToken = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)"""(?:\\"""|.)*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*|\w+|[^\s,]`)
	})
	// definitionHead matches a result of definitionHeads. Its groups are an operation's type and name.
	definitionHead = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(query|mutation|subscription) (?:(\w+) )?|fragment \w+ on \w+ )?(?:@ \w+ )*\{$`)
	})
)
