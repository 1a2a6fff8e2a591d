// Package pages holds tests only. They run the commands in README.md, docs/*.md and examples/*/README.md with the real
// binary and a model on loopback, and compare what each prints with what the page says. To rewrite a page's outputs:
//
//	RETAKE_TEST_ALL=1 go test ./action/internal/e2e/pages -run TestPages/getting-started -update
//
// A page is checked from its first "test project" comment on. Three kinds of fenced block are acted on:
//
//	```console               Each "$ " line runs in bash; "cd" and "export" last. A line that ends in "\" goes on.
//	                         The lines below it are its stdout and stderr, and then "[exit N]" unless N is 0.
//	                         A line of "..." stands for any lines, and "..." inside a line for any text.
//	```yaml title="FILE"     Writes the file. Any language but diff will do.
//	```diff title="FILE"     Edits the file: its context and "-" lines become the context and "+" lines.
//
// What the reader need not see goes into HTML comments, each at the start of a line. One may span several lines.
//
//	<!-- test project NAME -->   Starts again in a new git repository, shown as /home/you/NAME, with no live model.
//	                             The files of testdata/NAME.txtar, if that exists, are its first commit on main, and
//	                             the text above them is taken as comments of this kind.
//	<!-- test slow -->           The project runs only under RETAKE_TEST_ALL=1. It has the Python and Node packages of
//	                             examples/clients: their python3 is on the PATH, and node_modules is linked.
//	<!-- test model RULES -->    Serves a live model, in the language of mockmodel.Parse. "off" takes it away.
//	<!-- test service VAR        Serves an HTTP service, and puts its address in the variable.
//	GET /orders/{id} 200 BODY -->
//	<!-- test run SCRIPT -->     Runs a script, which must succeed. $REPO is this repository.
//	<!-- test skip -->           The next fenced block is not acted on.
//
// Ports, commit ids, durations and times of recording differ from run to run, and are not compared. A command's output
// is rewritten only if it no longer matches.
package pages
