// Package faults holds tests only. They put the real binary through kills, full disks, signals, failing providers,
// runaway agents and input past its limits. All but the frozen suites of version 1 need Linux and
// RETAKE_TEST_ALL=1.
package faults
