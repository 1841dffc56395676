// Package e2e tests the built binary from outside. It holds only tests.
package e2e
