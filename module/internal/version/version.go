// Package version says which tfgate this is.
package version

// Number is that of galaxy.yml; a test holds them together.
const Number = "2.0.0"
