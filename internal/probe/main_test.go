package probe

import (
	"testing"

	"example.com/trellis/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
