// Package docs tests the manual: its commands run, its links lead somewhere, real
// output meets the JSON Schemas, and the samples of stored formats still open.
package docs
