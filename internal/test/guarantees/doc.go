// Package guarantees has the tests of docs/guarantees.md. They use the library as an
// author would, on a real API server, and each is named after the guarantee that it checks.
package guarantees
