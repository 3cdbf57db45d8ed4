// Package acceptance tests the built command from outside: through make, in a
// real browser, before an outside judge and after go install. The slow tests
// have the build tag "corpus", and `make corpus` runs them.
package acceptance
