package config

import (
	"testing"

	"example.com/trellis/internal/schema/schematest"
)

func TestTypesMatchSchemas(t *testing.T) {
	schematest.Match[File](t, "project.json")
	schematest.Match[Policy](t, "policy.json")
}
