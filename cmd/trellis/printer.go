package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"example.com/trellis/internal/problem"
)

const lineWidth = 80

type colour string

const (
	red    colour = "31"
	yellow colour = "33"
)

// A printer writes text for a person. Names and messages may come from other
// people's files, so control characters are shown rather than obeyed.
type printer struct {
	io.Writer
	terminal, coloured bool
}

func newPrinter(f *os.File) *printer {
	terminal := term.IsTerminal(int(f.Fd()))
	return &printer{Writer: f, terminal: terminal, coloured: terminal && os.Getenv("NO_COLOR") == ""}
}

// line prints one formatted line.
func (p *printer) line(format string, args ...any) {
	_, _ = fmt.Fprintln(p, problem.Printable(fmt.Sprintf(format, args...)))
}

// table prints rows in aligned columns.
func (p *printer) table(rows [][]string) {
	w := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, problem.Printable(strings.TrimRight(strings.Join(row, "\t"), "\t")))
	}
	_ = w.Flush()
}

// problems prints each problem after a label, with its fix below it.
func (p *printer) problems(label string, c colour, ps []problem.Problem) {
	if p.coloured {
		label = "\x1b[" + string(c) + "m" + label + "\x1b[0m"
	}
	for _, pr := range ps {
		_, _ = fmt.Fprintf(p, "%s: %s\n", label, problem.Printable(pr.String()))
		if pr.Fix != "" {
			p.line("  fix: %s", pr.Fix)
		}
	}
}

// count gives a number with its noun, such as "1 skill" or "3 skills".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
