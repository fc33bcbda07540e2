// Package manifests holds the ready studies, which `dcid run NAME` finds by name.
package manifests

import "embed"

// FS holds each study as NAME.yaml.
//
//go:embed *.yaml
var FS embed.FS
