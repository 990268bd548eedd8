package check

import (
	"io"

	"example.com/trellis/internal/problem"
)

// Credentials returns what the secrets check would find in a whole new file.
func Credentials(path string, content io.Reader) ([]problem.Problem, error) {
	found, err := scanFile(content, make([]byte, pieceSize))
	var problems []problem.Problem
	for _, m := range found.secrets {
		problems = append(problems, m.asSecret().At(path))
	}
	return problems, err
}

func (m mark) asSecret() problem.Problem {
	return problem.New("secret", "%s", m.kind).OnLine(m.line).
		WithFix("remove it, or add a comment `%s` if it is no secret", allowMark)
}
