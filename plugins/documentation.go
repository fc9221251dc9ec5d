// Package plugins hands the binary the collection's files that it needs.
package plugins

import "embed"

// Documentation holds modules/NAME.py for each module, which is also its argument spec.
//
//go:embed modules/*.py
var Documentation embed.FS

// Rendering holds the Python with which the command line has Ansible render Jinja.
//
//go:embed plugin_utils/rendering.py plugin_utils/quoting.py plugin_utils/vault.py
var Rendering embed.FS
