package player

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
)

// inputLines gives several turns a line each. A single turn keeps its own lines.
func inputLines(turns []string) string {
	var text strings.Builder
	for _, turn := range turns {
		if len(turns) > 1 {
			turn = strings.NewReplacer("\r\n", " ", "\n", " ").Replace(turn)
		}
		text.WriteString(turn + "\n")
	}
	return text.String()
}

// writeTurns writes the turns to a temporary file in dir, as a JSON list.
func writeTurns(dir string, turns []string) (path string, err error) {
	f, err := os.CreateTemp(dir, "retake-turns-*.json")
	if err != nil {
		return "", err
	}
	err = json.NewEncoder(f).Encode(append([]string{}, turns...))
	if err := errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}
