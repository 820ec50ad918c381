// Package upgrade tests that today's controllers carry on with what earlier releases stored. See testdata/README.md.
package upgrade
