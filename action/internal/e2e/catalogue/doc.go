// Package catalogue measures how often the gate is right on ordinary pull requests. It holds only tests.
package catalogue
