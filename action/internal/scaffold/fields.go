package scaffold

import (
	"slices"
	"strings"
)

// A field is a named value that the source declares, in a request's body, a graph's state or a class.
type field struct {
	name string
	// kind is its type, as the source spells it, or "".
	kind     string
	required bool
}

func namesOf(fields []field) []string {
	var names []string
	for _, f := range fields {
		names = append(names, f.name)
	}
	return names
}

// addFields adds the fields that a list does not have yet.
func addFields(list []field, more ...field) []field {
	for _, f := range more {
		if f.name != "" && !slices.Contains(namesOf(list), f.name) {
			list = append(list, f)
		}
	}
	return list
}

// pythonField reads a parameter or a class's attribute, such as "count: int = Field(default=1)".
func pythonField(declaration string) field {
	head, value, hasValue := strings.Cut(declaration, "=")
	name, kind, _ := strings.Cut(head, ":")
	value = strings.TrimSpace(value)
	f := field{name: strings.TrimSpace(name), kind: strings.TrimSpace(kind), required: !hasValue}
	if matches(`\A(?:Field|Body)\(`, value) {
		f.required = matches(`\A\w+\(\s*(?:\.\.\.|\)|\w+ *=)`, value) && !matches(`\bdefault\w* *=`, value)
	}
	return f
}

// classFields returns the annotated attributes of a class that a source reaches, with those that it inherits.
func (p *project) classFields(s *source, class string) []field {
	var fields []field
	classes := []string{class}
	for i := 0; i < len(classes) && class != ""; i++ {
		_, m := p.search(s, "class "+classes[i], `^class `+classes[i]+`\b(?:\(([^)]*)\))?:`)
		body := block(m.rest)
		indent := capture(`\n([ \t]+)\S`, body)
		for _, attribute := range findAll(`^`+indent+`(\w+ *:|def |async |class |@|\w+ *=)`, body) {
			if strings.HasSuffix(attribute.groups[1], ":") {
				fields = addFields(fields, pythonField(attribute.groups[1]+attribute.section))
			}
		}
		for _, base := range findAll(`\w+`, strings.Join(m.groups, " ")) {
			if name := base.groups[0]; name != "class" && !slices.Contains(classes, name) {
				classes = append(classes, name)
			}
		}
	}
	if slices.Contains(classes, "MessagesState") { // LangGraph's own state
		fields = addFields(fields, field{name: "messages"})
	}
	return fields
}

// nodeFields reads the members of a Zod object, from after its opening brace.
func nodeFields(text string) []field {
	var fields []field
	for _, item := range items(text) {
		name, kind, _ := strings.Cut(item, ":")
		isOptional := containsAny(kind, ".optional(", ".default(", ".nullish(")
		fields = addFields(fields, field{capture(`\A(\w+)\z`, name), strings.TrimSpace(kind), !isOptional})
	}
	return fields
}
