// Package clients has only tests: they run the real binary on the agents under examples/.
//
// Those that need Python or Node are skipped unless RETAKE_TEST_CLIENTS is set; examples/clients/test sets it.
package clients
