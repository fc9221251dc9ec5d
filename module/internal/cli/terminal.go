package cli

import (
	"os"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tfgate/tfgate/module/internal/report"
)

func isTerminal(file *os.File) bool {
	_, err := unix.IoctlGetWinsize(int(file.Fd()), unix.TIOCGWINSZ)
	return err == nil
}

// discardTyped drops the lines that wait on a terminal.
func discardTyped(terminal *os.File) {
	for {
		waiting := []unix.PollFd{{Fd: int32(terminal.Fd()), Events: unix.POLLIN}}
		if ready, _ := unix.Poll(waiting, 0); ready <= 0 {
			return
		}
		if count, _ := terminal.Read(make([]byte, 4096)); count == 0 {
			return
		}
	}
}

const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// paint says whether to use colour.
type paint bool

func paintFor(file *os.File) paint {
	return paint(isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p paint) in(colour, text string) string {
	if !p || colour == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

var statusColours = map[string]string{
	"ready":    yellow,
	"applied":  green,
	"retired":  green,
	"deferred": cyan,
	"failed":   red,
	"blocked":  red,
	"orphaned": red,
}

func (p paint) status(word string) string { return p.in(statusColours[word], word) }

var (
	secondColumn = regexp.MustCompile(`(?m)^(\S+ +)(\w+)`)
	changeSign   = regexp.MustCompile(`(?m)^ *(-/\+|\+/-|[-+~]) |^==== .*`)
	kindColours  = map[string]string{"create": green, "delete": red, "update": yellow, "replace": red}
)

func (p paint) table(text string) string {
	return secondColumn.ReplaceAllStringFunc(text, func(start string) string {
		columns := secondColumn.FindStringSubmatch(start)
		return columns[1] + p.status(columns[2])
	})
}

func (p paint) plans(text string) string {
	var painted strings.Builder
	for _, line := range report.LinesOf(text) {
		sign := changeSign.FindString(line.Text)
		colour := kindColours[line.Kind]
		if strings.HasPrefix(line.Text, "==== ") {
			colour = bold
		}
		if sign != "" {
			line.Text = p.in(colour, sign) + line.Text[len(sign):]
		}
		painted.WriteString(line.Text + "\n")
	}
	return painted.String()
}
