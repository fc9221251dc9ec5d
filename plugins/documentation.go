// Package plugins hands the modules' documentation to the binary, for which it is the argument spec.
package plugins

import "embed"

// Documentation holds modules/NAME.yml for each module.
//
//go:embed modules/*.yml
var Documentation embed.FS
