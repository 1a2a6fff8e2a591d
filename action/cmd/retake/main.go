// Retake is a regression gate for AI agents. Run "retake help" for its commands.
package main

import (
	"os"

	"github.com/retake/retake/action"
	"github.com/retake/retake/runner"
)

func main() {
	runner.Init()
	paceCollector()
	os.Exit(action.Main(os.Args[1:]))
}
